import re

import numpy as np
import pytest

from jaxmotif.data import alphabets
from jaxmotif.model import patterns
from jaxmotif.model.patterns import Pattern
from tests import generate, oracle


def by_regex(pattern, text, both_strands):
    regex = re.compile("(?=" + "".join(token or "[ACGT]" for token in pattern.tokens) + ")")
    if pattern.position:
        return bool(regex.match(text, pattern.position - 1))
    strands = [text, oracle.reverse_complement(text)][: 1 + both_strands]
    return sum(len(regex.findall(strand)) for strand in strands)


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("chunk, dense", [(1 << 16, 1 << 23), (7, 1 << 23), (50, 0)])
def test_counts_equal_a_regular_expression(monkeypatch, both_strands, chunk, dense):
    monkeypatch.setattr(patterns, "_CHUNK", chunk)
    monkeypatch.setattr(patterns, "_DENSE_EDGES", dense)
    rng = np.random.default_rng(0)
    sequences = generate.awkward(0, rows=40, longest=30)
    searched = []
    for _ in range(150):
        text = generate.random_text(rng, rng.integers(1, 6), "ACGT*").strip("*") or "A"
        position = None if both_strands or rng.random() < 0.7 else int(rng.integers(1, 35))
        searched.append(Pattern(tuple(None if s == "*" else s for s in text), position))
    corpus = alphabets.encode(sequences, "dna")
    counts = patterns.count_matches(searched, corpus, both_strands=both_strands).toarray()
    expected = [[by_regex(p, text, both_strands) for p in searched] for text in sequences]
    np.testing.assert_array_equal(counts, expected)


def test_a_wildcard_matches_a_word_that_no_pattern_holds():
    corpus = alphabets.encode(["not very good", "not good"], "words")
    counts = patterns.count_matches([Pattern(("not", None, "good"))], corpus, both_strands=False)
    assert counts.toarray().tolist() == [[1], [0]]


def test_printing():
    assert Pattern(("G", "T"), 31).text("dna") == "GT@31"
    assert Pattern(("F0", None, "EE")).text("hex") == "F0 * EE"
    assert Pattern(("*", None, "@", "\\")).text("chars") == r"\**\@\\"
