"""Which files in a folder an earlier fit wrote. Only those may be replaced or removed."""

import contextlib
import os
from collections.abc import Callable, Container, Iterable
from pathlib import Path

from jaxmotif.errors import InputError
from jaxmotif.system import files

MODEL, PATTERNS, REPORT = "model.json", "patterns.tsv", "report.html"
MOTIFS, MEME, LOGOS = "motifs.tsv", "motifs.meme", "logos/motif_*.svg"
BACKGROUND = "background.bed"

_Check = Callable[[Path, bytes], bool]  # of a file and its first bytes


def check_replaceable(
    folder: files.PathLike, names: Iterable[str], inputs: Iterable[files.PathLike] = ()
) -> None:
    """Refuses if writing these names would replace one of the inputs, or a file of the user's."""
    files.check_writable(folder)
    read = [path for path in inputs if os.path.exists(path)]
    for name in names:
        files.check_writable((Path(folder) / name).parent)
        for path in Path(folder).glob(name) if "*" in name else [Path(folder) / name]:
            if not os.path.lexists(path) or not _check(path):
                continue
            if path.exists() and any(path.samefile(own) for own in read):
                raise InputError(f"{path}: the fit would replace its own input; name another --out")
            if not is_ours(path):
                raise InputError(f"{path}: no fit wrote this file; move it, or name another --out")


def is_ours(path: Path) -> bool:
    if check := _check(path):
        with contextlib.suppress(OSError), path.open("rb") as file:
            return check(path, file.read(200))
    return False


def remove_if_ours(path: Path) -> None:
    if is_ours(path):
        with contextlib.suppress(OSError):
            path.unlink()


def others(folder: files.PathLike, names: Container[str]) -> list[Path]:
    """The files that an earlier fit wrote, apart from these."""
    found = (path for name in _CHECKS for path in Path(folder).glob(name) if is_ours(path))
    return [path for path in found if path.relative_to(folder).as_posix() not in names]


def _check(path: Path) -> _Check | None:
    return next((check for name, check in _CHECKS.items() if path.match(name)), None)


def _is_model(path: Path, start: bytes) -> bool:
    return start.startswith(b'{\n "format": ') and b'\n "alphabet": ' in start


def _is_table(header: bytes) -> _Check:
    """A table has no room for a mark, so its model vouches for it."""
    return lambda path, start: start.startswith(header) and is_ours(path.with_name(MODEL))


def _is_marked(path: Path, start: bytes) -> bool:
    return files.MARK.encode() in start


_CHECKS: dict[str, _Check] = {
    MODEL: _is_model,
    PATTERNS: _is_table(b"pattern\tweight\t"),
    MOTIFS: _is_table(b"name\tclass\tconsensus\tp_value\t"),
    **dict.fromkeys([REPORT, MEME, LOGOS, BACKGROUND], _is_marked),
}
