"""The process: parse the flags, run a subcommand, and report a mistake in a line or two."""

import gc
import importlib
import logging
import sys
from collections.abc import Sequence

from jaxmotif.cli import flags
from jaxmotif.errors import InputError
from jaxmotif.system import files


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="jaxmotif: %(message)s")
    try:
        args = flags.parse(sys.argv[1:] if argv is None else argv)
        # Help and mistakes needn't wait for these modules, nor either for the other.
        module = "fitting" if args.command == "fit" else "commands"
        getattr(importlib.import_module(f"jaxmotif.cli.{module}"), args.command)(args)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has what it wanted.
        files.discard(sys.stdout)
    except (InputError, OSError) as error:
        print(f"jaxmotif: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("jaxmotif: interrupted", file=sys.stderr)
        return 130
    return 0


def run() -> None:
    """The installed command. Most objects live to its end, so collecting them only costs time."""
    gc.set_threshold(100_000)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    code = main()
    gc.freeze()
    sys.exit(code)
