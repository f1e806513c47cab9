"""The `jaxmotif` command."""

import csv
import json
import os
import subprocess
import sys

import pytest

import jaxmotif
from benchmarks import datasets
from jaxmotif.export import cells
from tests import generate

SEQUENCES, LABELS = generate.planted(0)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [f">s{row}\n{sequence}\n" for row, sequence in enumerate(SEQUENCES)]
    (tmp_path / "pos.fa").write_text("".join(records[:150]))
    (tmp_path / "neg.fa").write_text("".join(records[150:]))
    rows = "".join(f"{y},{s}\n" for s, y in zip(SEQUENCES, LABELS, strict=True))
    (tmp_path / "table.csv").write_text("bound,probe\n" + rows)
    return tmp_path


def test_fit_predict_evaluate(folder, command):
    code, out, err = command("fit", "--positives=pos.fa", "--negatives=neg.fa", "--out=run")
    assert (code, out) == (0, "")
    assert "300 sequences" in err and "alphabet dna" in err and "AUC" in err and "ATTACA" in err
    head = (folder / "run/patterns.tsv").read_text().splitlines()[0]
    assert head.startswith("pattern\tweight\tsupport_negative\tsupport_positive\tenrichment\t")

    rows = list(csv.DictReader(command("predict", "run", "pos.fa")[1].splitlines(), delimiter="\t"))
    assert list(rows[0]) == ["id", "prediction", "score", "p_negative", "p_positive"]
    assert [row["id"] for row in rows] == [f"s{row}" for row in range(150)]
    scores = jaxmotif.load("run").decision_function(SEQUENCES[:150])
    assert [float(row["score"]) for row in rows] == scores.tolist()
    assert all(row["prediction"] == "positive" and float(row["p_positive"]) > 0.5 for row in rows)

    measures = json.loads(command("evaluate", "run", "table.csv", "--json")[1])
    assert measures["auc"] > 0.99 and sum(measures["confusion_matrix"][1]) == 150
    assert "average precision" in command("evaluate", "run", "table.csv")[1]


def test_flags_may_stand_anywhere(folder, command):
    assert command("fit", "--positions", "table.csv", "-C", 4, "--report", "--out=run")[0] == 0
    assert jaxmotif.load("run").training["options"]["positions"]
    assert command("fit", "--positions", "auto", "table.csv", "-C", 4, "--out=run")[0] == 0
    assert not jaxmotif.load("run").training["options"]["positions"]
    usual = command("evaluate", "run", "table.csv", "--json")
    assert usual[0] == 0 and command("evaluate", "--json", "run", "table.csv") == usual
    assert command("evaluate", "run", "--label_column=bound", "table.csv", "--json") == usual
    assert command("sites", "--only_motifs", "run", "pos.fa")[2].endswith("--terms=patterns\n")


@pytest.mark.parametrize("names", [("unbound", "bound"), ("rim", "core")])
def test_positives_are_never_guessed_from_the_alphabet(folder, command, names):
    rows = [f"{names[y]},{s}\n" for s, y in zip(SEQUENCES, LABELS, strict=True)]
    (folder / "named.csv").write_text("label,sequence\n" + "".join(rows))
    evaluate = ["evaluate", "run", "--positives=pos.fa", "--negatives=neg.fa", "--json"]
    command("fit", "named.csv", "--out=run", "-C", 4)
    if "core" in names:
        assert "could be 'core' or 'rim'" in command(*evaluate)[2]
        command("fit", "named.csv", "--out=run", "-C", 4, "--positive_class=core")
    assert json.loads(command(*evaluate)[1])["auc"] > 0.99


def test_silk_is_protein_and_dna_is_not():
    silk = ["GAGAGS" * 12 + "Y" * (row % 2) for row in range(20)]
    model = jaxmotif.fit(silk, [0, 1] * 10, alphabet="protein", penalty=0.1)
    assert model.predict(silk[:2]).tolist() == [0, 1]
    with pytest.raises(jaxmotif.InputError, match="DNA or RNA"):
        model.predict(SEQUENCES)


def test_output_is_utf8_in_any_locale(folder, command):
    command("fit", "table.csv", "--out=run", "-C", 5)
    arguments = [sys.executable, "-m", "jaxmotif", "predict", "run", "-"]
    settings = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "capture_output": True}
    done = subprocess.run(arguments, input=">Zoë\nGATTACAG\n".encode(), **settings)
    assert "\nZoë\t".encode() in done.stdout


def test_flags_are_the_python_options(folder, command):
    flags = ["-C", 4, "-a", 1, "-m", 5, "-l", 2, "-L", 4, "--positions", "false"]
    assert command("fit", "table.csv", "--out=run", *flags)[0] == 0
    options = {"penalty": 4, "l1_ratio": 1, "min_support": 5, "min_length": 2, "max_length": 4}
    expected = jaxmotif.fit(SEQUENCES, LABELS, **options)
    assert jaxmotif.load("run").patterns == expected.patterns
    (folder / "new.csv").write_text(f"probe\n{SEQUENCES[0]}\n")
    assert len(command("predict", "run", "new.csv")[1].splitlines()) == 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["fit", "bad.csv", "--out=run"], "bad.csv, line 302: the label is missing"),
        (["fit", "odd.csv", "--out=run"], "odd.csv, line 302: '!' is no symbol"),
        (["fit", "absent.csv", "--out=run"], "absent.csv: No such file"),
        (["fit", "pos.fa", "--out=run"], "--labels"),
        (["fit", "table.csv", "--out=table.csv/run"], "can't write"),
        (["fit", "table.csv", "--out=run", "--penalty=big"], "--penalty must be"),
        (["fit", "table.csv", "--out=run", "--label_column=z"], "'bound', 'probe'"),
        (["predict", "run", "pos.fa"], "model.json: No such file"),
        (["predict", "run", "pos.fa", "--penalty=1"], "unrecognized"),
    ],
)
def test_a_mistake_gets_a_short_message_and_no_output(folder, command, arguments, message):
    good = (folder / "table.csv").read_text()
    (folder / "bad.csv").write_text(good + ",ACGT\n")
    (folder / "odd.csv").write_text(good + "1,AC!GT\n")
    code, out, err = command(*arguments)
    assert code != 0 and not out and message in err and len(err.splitlines()) <= 2
    assert not (folder / "run").exists()


def test_a_full_disk_leaves_the_earlier_model(folder, command, monkeypatch):
    command("fit", "table.csv", "--out=run", "-C", 5)
    before = {path: path.read_bytes() for path in (folder / "run").iterdir()}
    writes = []

    def fail_second(descriptor):
        writes.append(descriptor)
        if len(writes) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_second)
    code, _, err = command("fit", "table.csv", "--out=run", "-C", 50)
    assert code == 1 and "No space left" in err
    assert {path: path.read_bytes() for path in (folder / "run").iterdir()} == before


def test_cells_are_never_formulas():
    text = cells.format_tsv([["=1+1", "@x", "-1", "+", "a\tb\n", -0.5]])
    assert text == "'=1+1\t'@x\t-1\t+\ta\\tb\\n\t-0.5\n"
    assert list(map(cells.as_text, ["00", "1E5", "3-4", "4D 5A"])) == [
        "'00",
        "'1E5",
        "'3-4",
        "4D 5A",
    ]


def test_predict_reads_standard_input_and_needs_no_jax(folder, command):
    command("fit", "table.csv", "--out=run", "-C", 5)
    program = (
        "import sys; from jaxmotif.cli.main import main; main(); assert 'jax' not in sys.modules"
    )
    arguments = [sys.executable, "-c", program, "predict", "run", "-"]
    done = subprocess.run(arguments, input=">a\nGATTACAG\n", text=True, capture_output=True)
    assert done.returncode == 0 and done.stdout.splitlines()[1].startswith("a\t1\t")


@pytest.mark.parametrize("name, least", [("splice", 0.95), ("reg-peptide-rt", 0.955)])
def test_real_data(shared, tmp_path, command, name, least):
    data = shared / "data" / name
    assert command("fit", *datasets.flags(data, "train"), f"--out={tmp_path}")[0] == 0
    _, out, _ = command("evaluate", tmp_path, *datasets.flags(data, "test"), "--json")
    assert json.loads(out)[datasets.MEASURES[name]] > least


def test_a_closed_pipe_is_no_error(folder, command):
    command("fit", "table.csv", "--out=run", "-C", 1)
    arguments = [sys.executable, "-m", "jaxmotif", "sites", "run", "table.csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
