import sys

from jaxmotif.cli.main import main

sys.exit(main())
