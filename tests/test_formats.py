"""No row is dropped, added, split or joined in silence, whatever form a file has."""

import csv
import io
import json

import openpyxl
import pandas
import pytest
from xopen import xopen

import jaxmotif
from jaxmotif import InputError
from jaxmotif.data import alphabets
from tests import generate
from tests.test_reading import LABELS, SEQUENCES, table

PEPTIDES = ["SIINFEKLM", "GILGFVFTL", "NLVPMVATV", "KLGGALQAK"]
PLAIN = table("{s},{y}", "sequence,label\n")


@pytest.mark.parametrize(
    "content",
    [
        table("{s} {y}"),
        table("{s},{y},", "sequence,label\n"),
        table("{s},{y}", "0,1\n"),
        table("{s},{y},7", "sequence,label,2024\n"),
        table(">s{n},{s},{y}", "id,sequence,label\n"),
        table('"{n}" "{s}" {y}', '"sequence" "label"\n'),
        table('"{n}"\t"{s}"\t{y}', '"sequence"\t"label"\n'),
        table('{{"sequence": "{s}", "label": {y}, "more": [1]}}'),
        table("{s}\t{y}", "sequence\tlabel\r\n", "\r\n").encode("utf-16"),
        table("{s};{y}", "sep=;\nsequence;label\n"),
        table("a long note on this row,{y},{s}", "note,y,x\n"),
        table("{s},{y},{n}", "target,label,sequence\n"),
        PLAIN.replace("\nTTG", "\n\ufeffsequence,label\nTTG"),
    ],
)
def test_more_forms_of_one_table(write, content):
    data = jaxmotif.read(write(content))
    assert (data.sequences, data.labels) == (SEQUENCES, LABELS)
    assert jaxmotif.read(write(content), labelled=False).sequences == SEQUENCES


@pytest.mark.parametrize("form", ["gz", "bz2", "xz", "zst"])
def test_packed_files_are_known_by_their_content(write, tmp_path, form):
    with xopen(tmp_path / "data", "w", format=form, threads=0) as file:
        file.write(PLAIN)
    packed = (tmp_path / "data").read_bytes()
    assert jaxmotif.read(write(packed)).sequences == SEQUENCES
    assert jaxmotif.read(write(PLAIN, f"unpacked.{form}")).sequences == SEQUENCES
    for damaged in (packed[:-6], packed[:12] + bytes(20) + packed[32:]):
        with pytest.raises(InputError, match="cut short or damaged"):
            jaxmotif.read(write(damaged))


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "screen.xlsx"
    rows = [[None, s, float(y)] for s, y in zip(SEQUENCES, LABELS, strict=True)]
    for row in [["My screen"], [], [None, "probe", "bound"], *rows]:
        book.active.append(row)
    spare = book.create_sheet("notes")
    book.save(path)
    data = jaxmotif.read(path)
    assert (data.sequences, data.labels) == (SEQUENCES, LABELS) and data.places[0].endswith(" 4")
    spare.append(["more"])
    book.save(path)
    with pytest.raises(InputError, match="the sheets 'Sheet', 'notes'"):
        jaxmotif.read(path)


def test_encodings(write):
    path = write("text,label\ncafé noir,1\nthé vert,0\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 2: .*--encoding"):
        jaxmotif.read(path)
    assert jaxmotif.read(path, encoding="cp1252").sequences == ["café noir", "thé vert"]
    with pytest.raises(InputError, match="--encoding=ansi! is unknown"):
        jaxmotif.read(path, encoding="ansi!")


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("columns", [1, 2])
def test_quoted_line_ends_and_separators(write, separator, columns):
    texts = ["one\ntwo", 'a "b", c', "tab\there;\n\nand on", "plain words", "", "x\n1\ty z"]
    rows = [["text", "label"], *([text, n % 2] for n, text in enumerate(texts))]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(row[:columns] for row in rows)
    assert jaxmotif.read(write(file.getvalue()), labelled=columns == 2).sequences == texts


def test_a_quoted_line_end_between_two_columns(write):
    data = jaxmotif.read(write('id\ttext\tlabel\na\t"x\ny"\t0\nb\t"z\nw"\t1\n'))
    assert data.sequences == ["x\ny", "z\nw"]


def test_sentences_with_commas_under_a_header_stay_whole(write):
    texts = ["so good, truly", "bad, and far too long"]
    assert jaxmotif.read(write("\n".join(["text", *texts])), labelled=False).sequences == texts


@pytest.mark.parametrize("label", ["strong", "target", "NA"])
def test_a_first_peptide_with_a_class_of_its_own_is_no_header(write, label):
    rows = [f"{p}{q},weak\n" for p in PEPTIDES for q in "AG"]
    assert jaxmotif.read(write("".join([f"VMLRTFF,{label}\n", *rows]))).labels[0] == label


def test_stray_quotes_join_no_rows(write):
    texts = ['"dull, slow', "so it is", 'and so on"', "fine"]
    content = "".join(f"{n % 2}\t{text}\n" for n, text in enumerate(texts))
    assert jaxmotif.read(write(content)).sequences == texts


@pytest.mark.parametrize(
    "top, rest, is_header",
    [
        ("ACGTGATTACArACGT", SEQUENCES, False),
        ("_WDGIYQSD", PEPTIDES, False),
        ("PEPT[+80]IDEK", PEPTIDES, False),
        ("None", PEPTIDES, False),
        ("probe", SEQUENCES, True),
        ("# exported from the screen of the fifth of June", SEQUENCES, True),
        ("DNA", SEQUENCES, True),
        ("CDR3", PEPTIDES, True),
        ("EPITOPE", PEPTIDES, True),
        ("My peptides\nsequence", PEPTIDES, True),
        ('"","x"', [f'"{n}","{s}"' for n, s in enumerate(SEQUENCES)], True),
    ],
)
def test_a_first_line(write, top, rest, is_header):
    assert len(jaxmotif.read(write("\n".join([top, *rest]))).ids) == 5 - is_header


def test_a_header_of_unknown_names_over_text(write):
    rows = "very tasty,good\nstale bread,bad\nso tasty,good\nnot fresh,bad\nfine food,good\n"
    assert jaxmotif.read(write("review,sentiment\n" + rows)).columns["label"] == "sentiment"
    assert (
        len(jaxmotif.read(write(rows)).ids) == len(jaxmotif.read(write(rows + "text,bad")).ids) - 1
    )


def test_a_first_row_with_a_class_of_its_own_is_no_second_header(write):
    rows = "so so,meh\n" + "very tasty,good\nstale bread,bad\n" * 3
    assert jaxmotif.read(write("review,sentiment\n" + rows)).labels[0] == "meh"


def test_a_column_of_few_values_is_not_the_sequences_whatever_its_name(write):
    rows = (
        f"CASS{p}{q},{PEPTIDES[n % 2]},{n % 2}\n" for n, p in enumerate(PEPTIDES) for q in "FYW"
    )
    assert (
        jaxmotif.read(write("cdr3,peptide,label\n" + "".join(rows))).columns["sequence"] == "cdr3"
    )


@pytest.mark.parametrize(
    "content, message",
    [
        ("__label__a __label__b some text\n__label__c more", "line 1: __label__b is a second"),
        ("track name=x\nchr1\t100\t200\tpeak_1\t5\t.\n", "BED, and its sequences are in a genome"),
        ("LOCUS       X0  4 bp    DNA\nORIGIN\n 1 acgt\n//\n", "GenBank"),
        ("@HD\tVN:1.6\nr\t4\t*\n", "SAM"),
        ('{"text": "a", "label": 1}\n{"text": ', "line 2: this line is not a whole JSON"),
        (b"BAM\x01\x00\x00", "not text"),
    ],
)
def test_other_formats_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        jaxmotif.read(write(content))


def test_intervals_beside_their_sequences_are_a_table(write):
    assert jaxmotif.read(write(table("chr1\t5\t19\t{s}")), labelled=False).sequences == SEQUENCES


@pytest.mark.parametrize(
    "title, column", [("s{n} label={y} x=2", None), ("s{n}|{y}", None), ("s{n} + k={y}", "k")]
)
def test_labels_in_titles(write, title, column):
    assert jaxmotif.read(write(table(f">{title}\n{{s}}")), label_column=column).labels == LABELS


def test_a_strand_in_a_title_is_no_label_and_a_value_is_whole(write):
    assert jaxmotif.read(write(">a + strand=1\nAC\n>b - strand=-1\nGT\n")).labels is None
    for values in (["strong binder", "strong decoy"], ["3,72", "4,1"]):
        path = write(">a label={} OX=1\nAC\n>b label={}\nGT\n".format(*values))
        assert jaxmotif.read(path).labels == [value.replace(",", ".") for value in values]


def test_joining_by_the_right_ids(write):
    fasta = write(table(">{n}\n{s}"))
    labels = write(",id,label\n0,3,0\n1,2,1\n2,1,0\n3,0,1\n", "labels")
    assert jaxmotif.read(fasta, labels=labels).labels == LABELS
    with pytest.raises(InputError, match="the ids could be in column 'a' or 'b'"):
        jaxmotif.read(fasta, labels=write("a,b,label\n0,3,0\n1,2,1\n2,1,0\n3,0,1\n", "labels"))
    labels = write(table("Q{n}\t{y}", "Entry\tlabel\n"), "labels")
    assert jaxmotif.read(write(table(">sp|Q{n}|P{n}_X\n{s}")), labels=labels).labels == LABELS


def test_a_folder_a_class_and_its_litter(write, tmp_path):
    for name, (text, label) in enumerate(zip(SEQUENCES, LABELS, strict=True)):
        write(f">{name}\n{text}\n", f"all/{label}/{name}.fa")
    write(b"\xd0\xcf\x11\xe0\0\0", "all/1/Thumbs.db")
    jaxmotif.fit(SEQUENCES, LABELS, penalty=1).save(tmp_path / "all/run")
    data = jaxmotif.read(tmp_path / "all")
    assert sorted(zip(data.sequences, data.labels, strict=True)) == sorted(
        zip(SEQUENCES, LABELS, strict=True)
    )
    assert data.ids[0] == "0/1.fa"
    write(b"%PDF\0", "all/1/paper.pdf")
    with pytest.raises(InputError, match="paper.pdf, line 1: this is not text"):
        jaxmotif.read(positives=tmp_path / "all/1", negatives=tmp_path / "all/0")
    binary = write(b"\0\1", "binary/a").parent
    with pytest.raises(InputError, match="one holds binary files and the other text"):
        jaxmotif.read(positives=binary, negatives=tmp_path / "all/0")


def test_ids_come_out_as_they_went_in(write, tmp_path, command):
    jaxmotif.fit(*generate.planted(0), penalty=9).save(tmp_path / "run")
    ids = ["chr1:0-30", "a\u00a0b", "نامه\u200cها", "👩\u200d🔬"]
    for row in ("{}\t{}\n", ">{} title\n{}\n"):
        path = write("".join(map(row.format, ids, SEQUENCES)))
        lines = command("predict", tmp_path / "run", path)[1].split("\n")[1:-1]
        assert [line.split("\t")[0] for line in lines] == ids


@pytest.mark.parametrize(
    "sequences, message",
    [
        ([*PEPTIDES[:3], "None"], "row 4: 'None' is a placeholder"),
        ([*PEPTIDES[:3], "NA"], "row 4: 'NA' is a placeholder"),
        (["Sequenceunavailable", *SEQUENCES[1:]], "row 1: 'Sequence unavailable' is a place"),
        ([f"K.{p}.R" for p in PEPTIDES], "flanking residues"),
        ([" ".join(s[n : n + 6] for n in range(9)) for s in SEQUENCES], "overlapping k-mers"),
    ],
)
def test_notations_are_named(sequences, message):
    with pytest.raises(InputError, match=message):
        jaxmotif.fit(sequences, LABELS)


def test_padding_case_and_punctuation(caplog):
    assert alphabets.choose([f"____{p}" for p in PEPTIDES], "auto") == "protein"
    assert alphabets.encode(["_AC"], "protein").tokens.tolist() == [0, 1, 2, 0]
    assert alphabets.choose(["acgtacGTACGT"], "auto") == "dna" and not caplog.text
    assert alphabets.choose(["CGRDsWPRL"], "auto") == "protein" and "=chars keeps" in caplog.text
    assert alphabets.encode(["यह खाना।", "«كيف؟»"], "words").lengths.tolist() == [3, 4]


def test_a_format_1_model_splits_words_as_it_did(tmp_path):
    model = jaxmotif.fit(["ठंडा खाना।", "गरम चाय।"] * 3, [0, 1] * 3, penalty=0.1)
    stored = json.loads(model.to_json())
    assert stored["format"] == 2 and model.transform(["खाना। चाय।"]).sum()
    del stored["reading"]
    stored["patterns"] = [stored["patterns"][0] | {"tokens": ["खाना।"]}]
    (tmp_path / "model.json").write_text(json.dumps(stored | {"format": 1}))
    assert jaxmotif.load(tmp_path).transform(["खाना।", "खाना"]).toarray().tolist() == [[1], [0]]


def test_positions_count_an_alignments_columns(tmp_path):
    rows, labels = generate.planted(0, "P", rows=80, length=9, symbols="ACDEFGHIK", at=5)
    rows = ["-" * (n % 4) + text[n % 4 :] for n, text in enumerate(rows)]
    rows[40:] = [text[:7] + "P" + text[8:] for text in rows[40:]]
    jaxmotif.fit(rows, labels, positions=True, alphabet="protein").save(tmp_path)
    model = jaxmotif.load(tmp_path)
    assert ("P@6", (0, 40)) in [(term.pattern, term.support) for term in model.patterns[:2]]
    assert model.predict(rows).tolist() == labels and "<h1>" in jaxmotif.html_report(model, rows)


def test_a_table_or_a_dict_is_never_iterated_for_its_names():
    frame = pandas.DataFrame(dict(zip(["seq", "y"], generate.planted(0), strict=True)))
    model = jaxmotif.fit(frame[["seq"]], frame[["y"]], penalty=9)
    assert model.predict(frame[["seq"]]).tolist() == model.predict(frame.seq.tolist()).tolist()
    for given, message in [(frame, "2 columns"), ({"ACGT": "A"}, "not a dict"), ({"A"}, "a set")]:
        with pytest.raises(InputError, match=message):
            model.predict(given)
    with pytest.raises(InputError, match="labels as a list, not a dict"):
        jaxmotif.fit(frame.seq, frame.y.to_dict())


@pytest.mark.parametrize(
    "name, rows, classes",
    [
        ("header-unknown.csv", 20, 2),
        ("header-from-r.csv", 20, 0),
        ("first-line.txt", 3, 0),
        ("padded-first.txt", 20, 0),
        ("utf16.txt", 20, 2),
        ("rownames.tsv", 20, 2),
        ("label-last.txt", 20, 2),
        ("rows.jsonl", 20, 2),
        ("column-x.csv", 20, 20),
    ],
)
def test_made_files(shared, name, rows, classes):
    data = jaxmotif.read(shared / "inputs/made" / name)
    assert (len(data.ids), len(set(data.labels or ()))) == (rows, classes)
