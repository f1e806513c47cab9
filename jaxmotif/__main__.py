from jaxmotif.cli.main import run

run()
