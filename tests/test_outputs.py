"""A fit replaces only what an earlier fit wrote, and loses nothing when it is disturbed."""

import os
import subprocess
import sys

import pytest

import jaxmotif
from tests import generate

FIT = ["fit", "table.csv", "--out=run", "-C"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{y}\t{s}\n" for s, y in zip(*generate.planted(0), strict=True))
    (tmp_path / "table.csv").write_text("label\tsequence\n" + "".join(rows))
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    ["model.json", "patterns.tsv", "report.html", "motifs.meme", "motifs.tsv", "logos/motif_1.svg"],
)
def test_a_users_file_stops_the_fit_before_it_starts(run, command, name):
    (run / name).parent.mkdir(exist_ok=True)
    (run / name).write_text('pattern\tweight\t{"format": 1}')
    before = contents(run)
    code, _, err = command(*FIT, 4, "--motifs=1")
    assert code == 1 and err.startswith(f"jaxmotif: run/{name}: no fit wrote this")
    assert contents(run) == before


def test_saving_from_python_is_as_careful(run):
    (run / "model.json").write_text("{}")
    with pytest.raises(jaxmotif.InputError, match="no fit wrote this"):
        jaxmotif.fit(*generate.planted(0), penalty=9).save(run)


def test_a_fit_keeps_its_input_and_the_files_that_it_does_not_write(run, command):
    (run / "report.html").write_text("mine")
    assert command(*FIT, 4, "--report=false")[0] == command(*FIT, 5, "--report=false")[0] == 0
    assert (run / "report.html").read_text() == "mine"
    assert "its own input" in command("fit", "run/patterns.tsv", "--out=run")[2]
    assert "is empty" in command("fit", "table.csv", "--out=")[2]
    assert not (run.parent / "model.json").exists()


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_report_that_does_not_finish(run, command, monkeypatch, error):
    command(*FIT, 4)
    jaxmotif.load(run).save(run)
    before = contents(run)
    assert "report.html" in before

    def fail(*_, **__):
        raise error

    monkeypatch.setattr(jaxmotif, "html_report", fail)
    assert command(*FIT, 5)[0] and command(*FIT, 5, "--out=new")[0]
    assert jaxmotif.load("new").training["options"]["penalty"] == 5
    assert contents(run) == (before if error is KeyboardInterrupt else contents(run.parent / "new"))


def test_a_fit_goes_on_when_nobody_reads_its_messages(run):
    arguments = [sys.executable, "-m", "jaxmotif", *FIT, "4"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and jaxmotif.load(run).patterns


def test_a_damaged_cache_entry_is_replaced_in_silence(run, tmp_path):
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}
    arguments = [sys.executable, "-m", "jaxmotif", *FIT, "4", "--report=false"]
    subprocess.run(arguments, env=environment, capture_output=True, check=True)
    entry = max((tmp_path / "cache").iterdir(), key=os.path.getsize)
    os.truncate(entry, 100)
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=True)
    assert "cache" not in done.stderr and entry.stat().st_size > 100
