"""Past `--memory`: an index in parts must give what one in memory gives."""

import dataclasses
import functools
import os
import shutil
import tempfile
import tracemalloc

import numpy as np
import pytest

import jaxmotif
from jaxmotif import InputError
from jaxmotif.core.features import Features, Limits
from jaxmotif.data import alphabets, stored
from jaxmotif.seql.index import building, part
from jaxmotif.seql.index.disk import windows
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Space
from jaxmotif.system import budget
from tests import generate, oracle
from tests.test_index import OPTIONS, as_matrix, make_space, name

SEQUENCES, LABELS = generate.planted(0, rows=120)

plain_fit = functools.partial(jaxmotif.fit, stages="patterns")


def padded_files(seed, rows=45):
    """Bytes with runs of zeros and shared code, and a signature for each of three classes."""
    rng = np.random.default_rng(seed)
    signatures, shared = [rng.bytes(6) for _ in range(3)], rng.bytes(60)
    pieces = [
        [rng.bytes(30), bytes(rng.integers(90)), signatures[row % 3], shared[rng.integers(60) :]]
        for row in range(rows)
    ]
    return [b"".join(own) for own in pieces], ["abc"[row % 3] for row in range(rows)]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_parts_hold_every_column_once_under_its_name(options):
    for seed, parts, longest in [(0, 2, 30), (1, 7, 3), (2, 25, 8), (3, 400, 12)]:
        sequences, limited = generate.awkward(seed, longest=30), {"max_length": longest} | options
        expected = oracle.distinct_features(sequences, **limited)
        space = make_space(sequences, parts=parts, **limited)
        residuals = np.random.default_rng(seed).normal(size=len(sequences))
        [found] = space.answer([Query(residuals, 0, 10**6)])
        names = [name(space, column) for column in found.columns]
        assert len(names) == len(expected) and set(names) == set(expected)
        matrix = np.array([expected[key] for key in names]).T
        np.testing.assert_allclose(as_matrix(found.columns, space.rows), matrix, 1e-6)
        np.testing.assert_allclose(found.bounds, abs(residuals @ matrix), 1e-5, 1e-5)


@pytest.mark.parametrize(
    "data, options",
    [
        (padded_files(0), {}),
        (padded_files(1), {"features": "counts", "rescale": "length", "min_support": 1}),
        ((SEQUENCES, LABELS), {"strands": "both", "motifs": 1, "stages": "patterns,motifs"}),
        ((SEQUENCES[:60], None), {"positions": True, "max_gap": 1, "wildcard_length": 4}),
        (
            (
                [" ".join(s[i] + s[i + 1].lower() + "é" for i in range(39)) for s in SEQUENCES],
                LABELS,
            ),
            {},
        ),
    ],
    ids=["bytes", "counts", "strands", "gaps", "words"],
)
def test_a_tiny_budget_gives_the_in_memory_model(data, options, monkeypatch, caplog):
    monkeypatch.setattr(alphabets, "_BATCH", 500)
    stages = []
    model = plain_fit(*data, memory="500kB", progress=stages.append, **options)
    limit = model.training["options"]["max_length"]
    assert f"--max_length={limit}" in caplog.text and int(stages[4].split()[-1]) > 8
    assert model.patterns and model == plain_fit(*data, max_length=limit, **options)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_a_part_for_each_thread_changes_nothing(threads, monkeypatch):
    cases = [(padded_files(0), {}), ((SEQUENCES, LABELS), {"max_gap": 1, "wildcard_length": 6})]
    expected = [plain_fit(*data, **options) for data, options in cases]
    monkeypatch.setattr(building, "_WORTH_THREADS", 0)
    monkeypatch.setattr("jaxmotif.system.runtime.threads", lambda: threads)
    assert [plain_fit(*data, **options) for data, options in cases] == expected


def test_greedy_reaches_the_same_optimum():
    options = {"solver": "greedy", "penalty": 60, "max_length": 9}
    whole, split = (plain_fit(SEQUENCES, LABELS, memory=m, **options) for m in ("1GB", "1MB"))
    assert set(whole.feature_names()) == set(split.feature_names()) != set()
    np.testing.assert_allclose(whole.scores(SEQUENCES), split.scores(SEQUENCES), atol=1e-2)


def test_all_classes_and_folds_share_each_pass(monkeypatch):
    loads, get = [], building.Store.get
    monkeypatch.setattr(building.Store, "get", lambda s, n: loads.append(n) or get(s, n))
    monkeypatch.setattr(
        "jaxmotif.seql.index.substrings.Substrings._columns", spy_free_columns(loads)
    )
    model = plain_fit(*padded_files(0), memory="500kB")
    assert loads.count("part 1") == len(model.training["path"]) + model.training["steps"] + 1


def spy_free_columns(loads):
    """Fetching columns also loads a part, but is no pass."""
    from jaxmotif.seql.index.substrings import Substrings

    fetch = Substrings._columns

    def unseen(index, nodes):
        found = fetch(index, nodes)
        loads.remove(f"part {nodes[0] >> 32}")
        return found

    return unseen


def test_positions_past_2_to_the_31(monkeypatch):
    """A first row of unknown symbols pushes the others that far, without taking any space."""
    gap, near = 2**32 + 5, alphabets.encode(["", *SEQUENCES[:20]], "dna")

    class Far:
        def __len__(self):
            return gap + len(near.tokens)

        def __getitem__(self, span):
            places = np.arange(*span.indices(len(self))) - gap
            return near.tokens[places.clip(0)]

    # Only the stretches that hold a symbol are read.
    monkeypatch.setattr(windows, "_stretches", lambda size, step: range(gap - 9, size, step))
    monkeypatch.setattr(windows, "_STRETCH", 1 << 10)
    monkeypatch.setattr(building, "_disk_bytes", lambda *_: -8)
    monkeypatch.setattr(windows, "cuts", far_cuts(gap))
    far = near._replace(tokens=Far(), starts=np.append(0, near.starts[1:] + gap))
    query, found = Query(np.random.default_rng(0).normal(size=21), 0, 10**6), []
    for corpus, parts in [(near, 1), (far, 3)]:
        space = Space(corpus, Features(), Limits(max_length=8), plan=building.Plan(parts))
        columns = space.answer([query])[0].columns
        found.append([(name(space, column), column.rows.tolist()) for column in columns])
    assert found[0] == found[1] and min(column.place[0] for column in columns) > 2**32


def far_cuts(gap):
    def cuts(text, layout, count):
        tokens = text.read(gap, text.size + 64)
        places = np.flatnonzero(tokens)[[5, 300]]
        found = windows._windows(tokens, windows._words(tokens, layout), places, gap, layout)
        return found[np.argsort(found[:, 0])]

    return cuts


@pytest.mark.parametrize("memory", ["500kB", "1GB"])
def test_a_kept_index_serves_again_and_survives_a_kill(tmp_path, monkeypatch, memory):
    built, build = [], part.build
    monkeypatch.setattr(part, "build", lambda *a, **k: built.append(1) or build(*a, **k))
    files, labels = padded_files(0)
    options = {"memory": memory, "index": tmp_path, "penalty": 1}
    model, parts = plain_fit(files, labels, **options), len(built)
    assert model == plain_fit(files, labels, **options | {"index": None})
    built.clear()
    assert plain_fit(files, labels[::-1], **options).patterns and not built
    [path] = tmp_path.glob("index*")
    os.truncate(path, path.stat().st_size * 2 // 3)
    assert plain_fit(files, labels, **options) == model and 0 < len(built) <= -(-parts // 2)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damage")
    built.clear()
    assert plain_fit(files, labels, **options) == model and built
    with pytest.raises(InputError, match="its index is for --min_support=2, not 3"):
        plain_fit(files, labels, min_support=3, **options)
    with pytest.raises(InputError, match="its index is for other sequences"):
        plain_fit([b"x" + files[0][1:], *files[1:]], labels, **options)


def test_a_kept_index_is_locked_only_while_its_fit_runs(tmp_path):
    def second_fit(_):
        plain_fit(SEQUENCES, LABELS, penalty=9, index=tmp_path)

    with pytest.raises(InputError, match="another fit is running") as still_held:
        plain_fit(SEQUENCES, LABELS, index=tmp_path, progress=second_fit)
    second_fit(still_held)


def test_scratch_files_have_no_name_and_a_lack_of_disk_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    seen = []
    plain_fit(*padded_files(0), memory="100kB", progress=lambda _: seen.extend(tmp_path.iterdir()))
    assert not seen
    usage = shutil.disk_usage(tmp_path)._replace(free=50_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(windows, "Buckets", None)
    with pytest.raises(InputError, match="kB are needed, and 50 kB free.*TMPDIR"):
        plain_fit(*padded_files(0), memory="100kB")


def test_sizes_and_refusals():
    sizes = ["8GB", "8g", "1.5 GiB", "500mb", 10**6, "8", "-1GB", "lots"]
    assert [*map(budget.parse, sizes)] == [8e9, 8e9, 1.5 * 2**30, 5e8, 1e6, None, None, None]
    with pytest.raises(InputError, match="raise --memory, or keep --max_length to 255"):
        plain_fit(SEQUENCES, LABELS, memory="100kB", max_length=300)
    with pytest.raises(InputError, match="--memory is 1 GB; raise it, or use --max_gap=0"):
        budget.Budget(1e9).parts(symbols=10**8, rows=9, tasks=1, unsplit={"--max_gap=0": 60})


@pytest.mark.parametrize("alphabet", ["dna", "chars", "words"])
def test_stored_tokens_equal_those_in_memory(alphabet, monkeypatch):
    monkeypatch.setattr(alphabets, "_BATCH", 40)
    texts = [text.replace("GA", "G A") for text in generate.awkward(1, rows=30)]
    whole = alphabets.encode(texts, alphabet)
    corpus = stored.join(alphabets.encode_batches(texts, alphabet), held=0)
    assert corpus.symbols == whole.symbols and (corpus.starts == whole.starts).all()
    for span in (slice(None), slice(3, 41), slice(50, 10**6), slice(7, 7)):
        np.testing.assert_array_equal(corpus.tokens[span], whole.tokens[span])


def write_dumps(folder, files):
    folder.mkdir()
    for row, data in enumerate(files):
        starts = range(0, len(data), 16)
        lines = [f"{0x401000 + at:08X} {data[at : at + 16].hex(' ').upper()}" for at in starts]
        (folder / f"f{row:02}.bytes").write_bytes("\r\n".join([*lines, "00500000 ?? ??"]).encode())


def test_the_challenges_layout_through_the_command(tmp_path, command):
    files, labels = padded_files(0)
    write_dumps(tmp_path / "train", files)
    rows = "".join(f'"f{row:02}",{"abc".index(label) + 1}\n' for row, label in enumerate(labels))
    (tmp_path / "train/labels.csv").write_text('"Id","Class"\n' + rows)
    (tmp_path / "train/f00.asm").write_bytes(b".text:00401000 \xc9")
    flags = [tmp_path / "train", f"--labels={tmp_path}/train/labels.csv", f"--out={tmp_path}/run"]
    assert command("fit", *flags, "--memory=200kB", "--stages=patterns")[0] == 0
    model = jaxmotif.load(tmp_path / "run")
    assert model.training["unknown_symbols"] == 2 * len(files) and model.classes == tuple("123")
    expected = plain_fit(files, labels, max_length=21)
    assert [t.tokens for t in model.patterns] == [t.tokens for t in expected.patterns]
    assert dataclasses.replace(model, alphabet="bytes").predict(files).tolist() == [*"123" * 15]
    [_, row] = command("predict", tmp_path / "run", tmp_path / "train/f01.bytes")[1].splitlines()
    assert row.split()[:2] == ["f01.bytes", "2"]
    assert "need the hex alphabet" in command("fit", *flags, "--alphabet=bytes")[2]
    for damaged in (b"00401000 4D 5A 9", b"00401000 4D 5A\r\n\0"):
        (tmp_path / "train/f07.bytes").write_bytes(damaged)
        assert "f07.bytes: hex needs whole bytes" in command("fit", *flags)[2]


@pytest.mark.parametrize("form", ["table", "fasta", "folder"])
def test_predict_needs_no_more_memory_for_more_input(form, tmp_path, monkeypatch, capfd):
    from jaxmotif.cli.main import main

    monkeypatch.setattr("jaxmotif.data.table.BATCH", 20_000)
    plain_fit(SEQUENCES, LABELS, penalty=9).save(tmp_path)
    peaks = []
    for rows in (50, 400):
        path, texts = tmp_path / str(rows), [SEQUENCES[row % 120] * 250 for row in range(rows)]
        if form == "folder":
            path.mkdir()
            for row, text in enumerate(texts):
                (path / f"{row:03}").write_text(text)
        else:
            path.write_text("".join(">s\n" * (form == "fasta") + f"{text}\n" for text in texts))
        tracemalloc.start()
        assert main(["predict", str(tmp_path), str(path)]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(capfd.readouterr().out.splitlines()) == rows + 1
    assert peaks[1] - peaks[0] < 1e6  # The further sequences take 3.5 MB.


def test_a_table_in_batches_reads_as_one(tmp_path, monkeypatch):
    rows = [f"{s},{y},g{n % 3}" for n, (s, y) in enumerate(zip(SEQUENCES, LABELS, strict=True))]
    path = tmp_path / "table"
    path.write_text("\n".join(["probe,bound,batch", *rows]))
    whole = jaxmotif.read(path, group_column="batch")
    monkeypatch.setattr("jaxmotif.data.table.BATCH", 300)
    batched = jaxmotif.read(path, group_column="batch", memory="50kB")
    assert not isinstance(batched.sequences, list) and batched.sequences[-3:] == SEQUENCES[-3:]
    assert dataclasses.replace(batched, sequences=list(batched.sequences)) == whole
