"""What every launcher does: set up the process, parse the flags, and report mistakes briefly."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

from absl import app, flags, logging
from ml_collections import config_flags

from jaxmotif import InputError
from jaxmotif.system import hosts, runtime

_CONFIG = config_flags.DEFINE_config_file("config", None, "A file in configs/.")
_WORKDIR = flags.DEFINE_string("workdir", None, "Gets the results; a stopped sweep goes on there.")
_BATCH_SIZE = flags.DEFINE_integer(
    "batch_size", None, "Jobs under one vmap; by default chosen for the device.", lower_bound=1
)
_HOSTS: list[Any] = [
    (flags.DEFINE_integer if kind is int else flags.DEFINE_string)(name, None, purpose)
    for name, (kind, purpose) in hosts.FLAGS.items()
]
flags.mark_flags_as_required(["config", "workdir"])


def launch(study: str, function: str = "run_sweep") -> None:
    """Runs the sweep of a module in jaxmotif.studies, imported once JAX is set up."""

    def main(_: Sequence[str]) -> None:
        logging.set_verbosity(logging.WARNING)
        try:
            with hosts.connect(*(flag.value for flag in _HOSTS)) as together:
                run = getattr(importlib.import_module(f"jaxmotif.studies.{study}"), function)
                fields = _CONFIG.value.to_dict()
                run(_WORKDIR.value, batch_size=_BATCH_SIZE.value, hosts=together, **fields)
        except (InputError, OSError) as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            print("interrupted; the same command goes on from here", file=sys.stderr)
            sys.exit(130)
        if together.leads:
            print(f"Wrote {_WORKDIR.value}", file=sys.stderr)

    runtime.use_compilation_cache()  # These come before the config, which imports JAX.
    runtime.use_all_cores()
    app.run(main, flags_parser=_parse)


def _parse(argv: Sequence[str]) -> list[str]:
    try:
        left = app.parse_flags_with_usage(list(argv))
    except (OSError, LookupError, AttributeError, TypeError, ValueError, SyntaxError) as error:
        cause: object = error  # ml_collections lets these through, with its advice inside.
        while isinstance(cause, AttributeError | KeyError) and cause.args:
            cause = cause.args[0]
        sys.exit(f"bad --config: {cause}")
    if left[1:]:
        sys.exit(f"unexpected argument {left[1]!r}; flags take the form --name=value")
    return left
