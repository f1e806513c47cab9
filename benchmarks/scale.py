"""Fits past `--memory`: python -m benchmarks.scale CODE [MILLIONS:MEMORY ...]

CODE is a folder of ordinary programs or libraries, such as /usr/lib/x86_64-linux-gnu.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import jaxmotif
from benchmarks import timing

CLASSES, SIGNATURES = 9, 3
CASES = ["10:2GB", "10:700MB", "100:2GB", "1000:8GB"]
_DIGITS = np.frombuffer(b"".join(b" %02X" % byte for byte in range(256)) + b" ??", "S3")
_UNKNOWN = 256


def machine_code(folder: Path, size: int) -> np.ndarray:
    """Up to 2 MB of each program, so that there are many different ones."""
    pieces, held = [], 0
    for path in sorted(folder.rglob("*")):
        if held < size and path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if (piece := file.read(2_000_000)).startswith(b"\x7fELF"):
                    pieces.append(piece)
                    held += len(piece)
    return np.frombuffer(b"".join(pieces), np.uint8)


def generate_file(rng, size, code, signatures, label):
    """Half machine code, a quarter random as if packed, zero padding, and unknown bytes.

    It holds each signature of its class with a chance of 70%, and any other with 1%.
    """
    sizes = (size * rng.dirichlet([5, 2.5, 2, 0.5])).astype(int) // 16 * 16 + 32
    starts = rng.integers(len(code) - size, size=4)
    pieces = [code[start : start + sizes[0] // 4] for start in starts]
    pieces += [rng.integers(256, size=sizes[1]), np.zeros(sizes[2], int)]
    data = np.concatenate([*pieces, np.full(sizes[3], _UNKNOWN)])
    chances = np.where(np.arange(CLASSES) == label, 0.7, 0.01)[:, None]
    for signature in signatures[rng.random((CLASSES, SIGNATURES)) < chances]:
        at = rng.integers(sizes[0] - len(signature))
        data[at : at + len(signature)] = signature
    return data


def hex_dump(data: np.ndarray) -> bytes:
    lines = np.zeros(len(data) // 16, [("address", "S8"), ("bytes", "S3", 16), ("end", "S2")])
    addresses = (0x401000 + 16 * np.arange(len(lines))).astype(">u4")
    lines["address"] = np.frombuffer(addresses.tobytes().hex().upper().encode(), "S8")
    lines["bytes"], lines["end"] = _DIGITS[data].reshape(-1, 16), b"\r\n"
    return lines.tobytes()


def write(folder: Path, symbols: int, files: int, code: np.ndarray, seed: int) -> np.ndarray:
    """The malware challenge's layout. Returns the signatures [classes, each, bytes]."""
    rng = np.random.default_rng(seed)
    signatures = np.random.default_rng(0).integers(256, size=(CLASSES, SIGNATURES, 12))
    (folder / "files").mkdir(parents=True)
    labels = rng.integers(CLASSES, size=files)
    for row, label in enumerate(labels):
        size = int(symbols / files * rng.uniform(0.5, 1.5))
        data = generate_file(rng, size, code, signatures, label)
        (folder / "files" / f"f{row:05}.bytes").write_bytes(hex_dump(data))
    rows = "".join(f'"f{row:05}",{label + 1}\n' for row, label in enumerate(labels))
    (folder / "labels.csv").write_text('"Id","Class"\n' + rows)
    return signatures


def recovered(model: jaxmotif.Model, signatures: np.ndarray) -> int:
    """Signatures with a piece of 3 bytes or more among their class's 30 strongest patterns."""
    found = 0
    for label, own in enumerate(signatures, 1):
        best = [t.pattern for t in model.patterns if t.label == str(label) and t.weight > 0][:30]
        texts = (bytes(signature.tolist()).hex(" ").upper() for signature in own)
        found += sum(any(len(piece) >= 8 and piece in text for piece in best) for text in texts)
    return found


def measure(code_folder: Path, millions: int, memory: str) -> None:
    symbols = millions * 10**6
    code, files = machine_code(code_folder, symbols), round(10_000 * (symbols / 1e9) ** 0.5)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        signatures = write(folder / "train", symbols, files, code, seed=1)
        write(folder / "test", 5_000_000, 500, code, seed=2)
        del code
        data = [f"{folder}/train/files", f"--labels={folder}/train/labels.csv"]
        flags = [f"--memory={memory}", f"--index={folder}/index", f"--out={folder}/run"]
        command = ["-m", "jaxmotif", "fit", *data, *flags, "--stages=patterns"]
        first = timing.run(command, f"{folder}/cache")
        model = jaxmotif.load(folder / "run")
        test = jaxmotif.read(folder / "test/files", labels=folder / "test/labels.csv")
        disk = sum(path.stat().st_size for path in (folder / "index").iterdir())
        training = model.training
        timing.row(
            *(f"{training['symbols'] / 1e6:,.0f}M", f"{files:,}", memory),
            *(training["options"]["max_length"] or "none", f"{first.seconds:.0f}"),
            *(f"{first.seconds / training['symbols'] * 1e6:.2f}", f"{first.peak_mb:,.0f}"),
            *(f"{disk / training['symbols']:.1f}", len(training["path"]) + training["steps"] + 1),
            f"{recovered(model, signatures)} of {CLASSES * SIGNATURES}",
            f"{model.evaluate(test.sequences, test.labels)['accuracy']:.3f}",
            ", ".join(f"{stage} {seconds:.0f}" for stage, seconds in stages(first).items()),
        )


def stages(run: timing.Run) -> dict[str, float]:
    """Seconds between the command's messages."""
    marks = [0.0, run.first("indexing"), run.first("C ="), run.seconds]
    return dict(zip(["reading", "index", "passes"], np.diff(marks), strict=True))


if __name__ == "__main__":
    timing.header(
        *("Bytes", "Files", "`--memory`", "Length limit", "s", "µs a byte", "Peak MB"),
        *("Disk, bytes a byte", "Passes", "Signatures", "Test accuracy", "Stages, s"),
    )
    for case in sys.argv[2:] or CASES:
        measure(Path(sys.argv[1]), int(case.split(":")[0]), case.split(":")[1])
