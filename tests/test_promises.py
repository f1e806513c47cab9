"""What later releases must keep: stored models, the manual's examples, and the order of imports."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jaxmotif
from tests import generate

ROOT = Path(__file__).parent.parent
STORED = json.loads((ROOT / "tests/models/expected.json").read_text())
BASE = {"errors", "core", "system", "data", "model"}
# What each part may import, besides itself. The command and the package's front may import all.
MAY_IMPORT = {
    "errors": set(),
    "core": {"errors"},
    "system": {"errors"},
    "data": {"errors", "core", "system"},
    "model": BASE,
    "seql": BASE,
    "motifs": BASE,
    "export": BASE,
    "effects": BASE | {"export"},
    "bias": {"core"},
    "sweep": {"errors", "core", "system"},
    "fitting": BASE | {"seql", "motifs"},
    "fitting/options.py": BASE,
    "seql/kernels": {"core", "system"},
    "sklearn": BASE | {"fitting"},
    "studies": BASE | {"seql", "bias", "sweep", "fitting", "export"},
    "model/fitted.py": BASE | {"export"},  # `Model.save` calls the writers.
    "model/panel.py": BASE | {"export"},
}


@pytest.mark.parametrize("name", STORED)
def test_stored_models_open_whole_and_predict_as_they_did(name, tmp_path):
    path = ROOT / "tests/models" / f"{name}.json"
    model = jaxmotif.load(path)
    np.testing.assert_allclose(model.scores(STORED[name]["sequences"]), STORED[name]["scores"])
    model.save(tmp_path)
    saved, stored = (json.loads(own.read_text()) for own in (tmp_path / "model.json", path))
    assert saved | stored == saved | {"format": stored["format"]}
    assert saved == stored or stored["format"] < saved["format"]  # A newer one adds fields.
    assert jaxmotif.load(tmp_path) == model
    assert "<h1>" in jaxmotif.html_report(model)


def test_imports_point_one_way():
    for path in (ROOT / "jaxmotif").rglob("*.py"):
        name = path.relative_to(ROOT / "jaxmotif").as_posix()
        own = name.split("/")[0].removesuffix(".py")
        if own in ("cli", "__init__", "__main__"):
            continue
        part = max((part for part in MAY_IMPORT if name.startswith(part)), key=len)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxmotif"):
                for used in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert used in MAY_IMPORT[part] | {own}, f"{name} imports {used}"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_the_manuals_links_and_examples(page, tmp_path):
    """`python` and `sh` blocks run, in order. `console` blocks install, or take minutes."""
    text = page.read_text()
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text):
        assert (page.parent / target).exists(), target
    sequences, labels = generate.planted(0, rows=200)
    records = [f">s{row}\n{sequence}\n" for row, sequence in enumerate(sequences)]
    rows = [
        f"s{n},{s},{y},chr{n % 7}\n" for n, (s, y) in enumerate(zip(sequences, labels, strict=True))
    ]
    contents = {"bound.fa": records[:100], "unbound.fa": records[100:], "new.fa": records}
    chromosomes, summits = generate.genome(0, "TGGCCACCAGGGGGCGC")
    contents |= {
        "table.csv": ["id,sequence,label,chromosome\n", *rows],
        "genome.fa": generate.fasta(chromosomes),
        "peaks.narrowPeak": generate.narrow_peaks(summits),
        "variants.vcf": [f"{c}\t{at + 1}\t.\t{chromosomes[c][at]}\tA,C\n" for c, at in summits],
    }
    for name, lines in contents.items():
        (tmp_path / name).write_text("".join(lines))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    for language, program in [("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])]:
        if code := "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)):
            done = subprocess.run(
                [*program, code], cwd=tmp_path, env=environment, capture_output=True
            )
            assert done.returncode == 0, done.stderr.decode()
            if (page.name, language) == ("research.md", "python"):
                grid, custom, _ = map(str.split, done.stdout.decode().splitlines())
                assert grid[0] in "GATTACAG" and grid[1] == custom[0] == "True"
