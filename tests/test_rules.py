"""YARA rules, judged by both engines."""

import numpy as np
import pytest
import yara
import yara_x

import jaxmotif

ODD = 'x" */ }\n rule é \\'
FAMILIES = [ODD, "all", "x_rule"]
NAMES = {ODD: "jaxmotif_x_rule_", "all": "jaxmotif_all", "x_rule": "jaxmotif_x_rule"}
SHARED = b"This runtime library is in every file, whoever wrote it."


def passages(family):
    rng = np.random.default_rng(100 + family)
    texts = [bytes(rng.integers(32, 127, 50, np.uint8)) + b'"\\\n' for _ in range(4)]
    return texts + [rng.bytes(50) for _ in range(4)]


def files(seed, count=12):
    """Each has most of its family's passages."""
    rng, contents = np.random.default_rng(seed), []
    for family in range(3):
        for _ in range(count):
            own = [passages(family)[n] for n in rng.permutation(8)[:7]] + [SHARED, bytes(100)]
            contents.append(b"".join(rng.bytes(400) + passage for passage in own))
    return contents, np.repeat(FAMILIES, count).tolist()


@pytest.fixture(scope="module")
def model():
    return jaxmotif.fit(*files(0), stages="patterns")


def compiled(source):
    strict = yara_x.Compiler()
    strict.add_source(source)
    assert not strict.warnings()
    return yara.compile(source=source, error_on_warning=True), strict.build()


def test_rules_catch_new_files_of_their_class_and_no_others(model):
    rules, other_engine = compiled(jaxmotif.yara_rules(model))
    contents, labels = (first + second for first, second in zip(files(0), files(1), strict=True))
    for content, label in zip(contents, labels, strict=True):
        [match], [same] = rules.match(data=content), other_engine.scan(content).matching_rules
        assert dict(same.metadata)["class"] in (label, b'x" */ }\\n rule \xc3\xa9 \\')
        assert same.identifier == match.rule == NAMES[label]
        assert match.meta["training_hits"] == match.meta["held_out_hits"] == 12
        assert (match.meta["held_out_false_alarms"], match.meta["held_out_others"]) == (0, 24)
    assert not rules.match(data=SHARED + np.random.default_rng(9).bytes(100_000))


def test_clean_files_rule_strings_out(model, command, write, tmp_path, caplog):
    model.save(tmp_path / "run")
    clean = [b"".join(passages(1)[:5]), b"".join(passages(2)), b""]
    for number, content in enumerate(clean):
        write(content, f"elsewhere/{number}")
    (tmp_path / "clean").mkdir()
    (tmp_path / "clean/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "clean/loop").symlink_to(tmp_path / "clean")
    assert compiled(command("export", tmp_path / "run", "--format=yara")[1])[0].match(data=clean[0])
    rules, _ = compiled(command("export", tmp_path / "run", "--clean", tmp_path / "clean")[1])
    assert not any(rules.match(data=content) for content in clean)
    found = [len(rules.match(data=content)) for content in files(1)[0]]
    assert found == [1] * 24 + [0] * 12 and "'x_rule' gets no rule" in caplog.text
    assert "holds files" in command("export", tmp_path / "run", "--clean", tmp_path / "none")[2]


def test_held_out_files_are_judged_by_rules_that_never_saw_them():
    """Files share strings only in pairs, so no rule can catch a new pair."""
    rng = np.random.default_rng(0)
    pairs = [rng.bytes(100) for _ in range(20)]
    contents = [(rng.bytes(300) + own + rng.bytes(300)).hex() for own in pairs for _ in range(2)]
    groups = np.arange(40) // 2
    fitted = jaxmotif.fit(contents, groups % 2, groups=groups, stages="patterns")
    rules = list(compiled(jaxmotif.yara_rules(fitted))[0])
    assert [(r.meta["training_hits"], r.meta["held_out_hits"]) for r in rules] == [(20, 0)] * 2


def test_bytes_get_a_text_view(tmp_path):
    rng, sentence = np.random.default_rng(0), b"=cmd|' /C calc'!A0 is here\x00"
    contents = [rng.bytes(200) + sentence * (n % 2) + rng.bytes(200) for n in range(60)]
    jaxmotif.fit(contents, [0, 1] * 30, stages="patterns").save(tmp_path)
    head, first, *_ = (
        line.split("\t") for line in (tmp_path / "patterns.tsv").read_text().splitlines()
    )
    row = dict(zip(head, first, strict=True))
    assert bytes.fromhex(row["longest_form"]) == sentence
    assert row["text"] == "'=cmd|' /C calc'!A0 is here."


def test_what_has_no_rules_says_why():
    with pytest.raises(jaxmotif.InputError, match="--negatives"):
        jaxmotif.fit(files(0)[0])
    for name, cause in [("dna_motifs", "bytes or hex"), ("bytes_classes", "fit it again")]:
        with pytest.raises(jaxmotif.InputError, match=cause):
            jaxmotif.yara_rules(jaxmotif.load(f"{__file__.rpartition('/')[0]}/models/{name}.json"))
