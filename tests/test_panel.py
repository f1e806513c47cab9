"""Several label columns in one fit."""

import json

import numpy as np
import pytest

import jaxmotif
from tests import generate

SITES = {"first": "GATTACAGG", "second": "CCGTAACGT"}


def rows(seed, count=400):
    """Each column has a site of its own, and a third is noise. A fifth of the second is blank."""
    rng = np.random.default_rng(seed)
    labels = {name: rng.integers(2, size=count).tolist() for name in [*SITES, "noise"]}
    sequences = [
        "".join(
            generate.random_text(rng, 8 + (row + n) % 2)
            + (site if labels[name][row] else generate.random_text(rng, 9))
            for n, (name, site) in enumerate(SITES.items())
        )
        + generate.random_text(rng, 5)
        for row in range(count)
    ]
    labels["second"][::5] = [None] * (count // 5)
    return sequences, labels


def csv(sequences, labels):
    cells = zip(sequences, *labels.values(), strict=True)
    lines = [["sequence", *labels], *(["" if c is None else str(c) for c in row] for row in cells)]
    return "".join(",".join(line) + "\n" for line in lines)


def test_each_column_gets_its_own_motif_and_score(command, write, tmp_path):
    train, test, out = write(csv(*rows(0)), "train"), write(csv(*rows(1)), "test"), tmp_path / "run"
    assert command("fit", train, "--label_column=first,second,noise", f"--out={out}")[0] == 0
    panel = jaxmotif.load(out)
    for name, site in SITES.items():
        [motif] = panel[name].enriched_motifs()
        assert site in motif.consensus
    assert panel["noise"].training["found_nothing"]
    assert [own.training["sequences"] for own in panel.outputs.values()] == [400, 320, 400]
    measures = json.loads(command("evaluate", out, test, "--json")[1])
    assert min(measures[name]["auc"] for name in SITES) > 0.98
    assert measures["second"]["sequences"] == 320
    head, *lines = (line.split("\t") for line in command("predict", out, test)[1].splitlines())
    printed = [float(line[head.index("second_score")]) for line in lines]
    np.testing.assert_allclose(printed, panel.scores(rows(1)[0])[:, 1])
    assert "Which motif matters where" in (out / "report.html").read_text()
    assert "name an --output" in command("sites", out, test)[2]
    assert len(command("sites", out, test, "--output=first")[1].splitlines()) > 150


def test_a_column_is_fitted_as_it_would_be_alone_on_its_rows():
    sequences, labels = rows(2, 100)
    noise = np.random.default_rng(0).normal(size=100)
    columns = {name: np.array(labels[name], float) + noise / 5 for name in SITES}
    options = {"penalty": 8.0, "l1_ratio": 0.5, "strands": "given", "max_length": 3}
    options |= {"min_support": 1, "min_length": 3}
    filled = ~np.isnan(columns["second"])
    alone = jaxmotif.fit(np.array(sequences)[filled], columns["second"][filled], **options)
    together = jaxmotif.fit(sequences, columns, **options)["second"]
    np.testing.assert_allclose(together.predict(sequences), alone.predict(sequences), atol=0.03)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (list("abc" * 10), "3 classes"),
        (np.linspace(0, 1, 30), "fit them apart"),
        ([None] * 30, "b"),
    ],
)
def test_columns_of_unlike_kinds_are_refused(second, message):
    with pytest.raises(jaxmotif.InputError, match=message):
        jaxmotif.fit(rows(0, 30)[0], {"a": [0, 1] * 15, "b": second})
