"""Files as people save them."""

import gzip

import numpy as np
import pytest

import jaxmotif
from jaxmotif import InputError
from jaxmotif.data import alphabets

SEQUENCES = ["ACGTTGCAACGTAC", "GGGTTGCAACGTTT", "TTGACCAACGTACA", "CCGTAGCAATGTAC"]
LABELS = ["1", "0", "1", "0"]


def table(row, header="", end="\n"):
    rows = [
        row.format(s=s, y=y, n=n) for n, (s, y) in enumerate(zip(SEQUENCES, LABELS, strict=True))
    ]
    return header + end.join(rows) + end


@pytest.mark.parametrize(
    "content",
    [
        table("{y},{s}", "label,sequence\n"),
        table("{s}\t{y}", "SEQ\tClass\n"),
        table("{s};{y}", "\ufeffprobe;bound\r\n", "\r\n"),
        table('"{y}","{s}"', '"label","sequence"\n'),
        table('"{y}"\t"{s}"', '"label"\t"sequence"\n'),
        table(" {y} , {s} ", "label , sequence\n", "\n\n"),
        table("{y},{s}", "My screen\n\nlabel,sequence\n") + ",\n",
        table("{y},{s}", "My screen,\n,\nbound,probe\n"),
        table("{y},{s}", "Screen 2, June\nlabel,sequence\n"),
        table("{y},{s},,", "label,sequence,,\n"),
        table("{n},{s},{y}", ",probe,bound\n"),
        table("{y},{s}"),
        table("{s}\t{y}", "# exported\n"),
        table("{y},name{n},\t{s}"),
        table("{y} {s}"),
        table("{y} {s}", "label sequence\n"),
        gzip.compress(table("{y},{s}", "label,sequence\n").encode(), mtime=0),
    ],
)
def test_forms_of_one_table(write, content):
    data = jaxmotif.read(write(content))
    assert (data.sequences, data.labels) == (SEQUENCES, LABELS)
    assert jaxmotif.read(write(content), labelled=False).sequences == SEQUENCES


@pytest.mark.parametrize(
    "content",
    [
        table(">s{n} a title\n{s}"),
        table(">s{n}\r\n{s:.5}\r\n;note\r\n", "\ufeffTitle\r\n"),
        table("@s{n}\n{s}\n+\n" + "@" * 14),
    ],
)
def test_records_join_a_labels_table_by_id(write, content):
    labels = write("Class,Id\n0,s3\n1,s2\n0,s1\n1,s0\n", "labels")
    data = jaxmotif.read(write(content), labels=labels)
    assert data.ids == ["s0", "s1", "s2", "s3"] and data.labels == LABELS
    assert all(map(str.startswith, SEQUENCES, data.sequences)) and len(data.sequences[3]) >= 5


def test_text_keeps_its_commas_and_quotes(write):
    texts = ['a "fine" film, truly', '"dull, slow', "so, so"]
    for separator in " \t":
        content = "".join(f"{n % 2}{separator}{text}\n" for n, text in enumerate(texts))
        assert jaxmotif.read(write(content)).sequences == texts
    assert (
        jaxmotif.read(write("\n".join([*texts, "no comma"])), labelled=False).sequences[:3] == texts
    )


def test_unlabelled_sentences_that_all_hold_a_comma_stay_whole(write):
    texts = ["great, truly great", "awful, and far too long"]
    assert jaxmotif.read(write("\n".join(texts)), labelled=False).sequences == texts
    assert jaxmotif.read(write("1, great\n0, awful"), labelled=False).sequences == [
        "great",
        "awful",
    ]


def test_decimal_commas(write):
    assert jaxmotif.read(write("seq;tr\nNA;1,500\nPEP;-2\n")).labels == ["1.500", "-2"]
    with pytest.raises(InputError, match="line 2: the comma in '1,500'"):
        jaxmotif.read(write("seq\ttr\nNA\t1,500\nPEP\t-2\n"))


def test_a_field_of_any_length(write):
    assert len(jaxmotif.read(write(f"label,sequence\n1,{'A' * 200_000}\n")).sequences[0]) == 200_000


def test_folders(write):
    labels = write("Id,Class\na,1\nb,2\n", "labels")
    write("00401000 4D 5A\r\n00401010 ?? 90\r\n", "dumps/a.bytes")
    data = jaxmotif.read(write("00401000 00 FF\n", "dumps/b.bytes").parent, labels=labels)
    assert alphabets.encode(data.sequences, "hex").tokens.tolist() == [78, 91, 0, 145, 0, 1, 256, 0]
    write(b"\x00\xff", "binary/a.exe")
    data = jaxmotif.read(write(b"MZ\r\n", "binary/b.exe").parent, labels=labels)
    assert (data.sequences, data.labels) == ([b"\x00\xff", b"MZ\r\n"], ["1", "2"])


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "no data"),
        ("seq,tr\nPEP,1.5\nKAK,2\nTotal,3.5\n", "line 4: this looks like a row of totals"),
        ("label,sequence\n", "no data"),
        (table("{y},{s}", "label,sequence\n") + "1\n", "line 6: 1 fields"),
        (table("{y},{s}", "label,sequence\n") + "1,AC,GT\n", "line 6: 3 fields"),
        (table("{y},{s}", 'label,sequence\n1,"AC\n'), "line 2: a quote"),
        (table("{s},{y},{n}", "probe,bound,dose\n"), "label_column\n.*'bound', 'dose'"),
        (table("{s},{s},{y}", "left,right,label\n"), "sequence_column\n.*'left', 'right'"),
        (b"label,text\n1,caf\xe9\n", "line 2: this is not UTF-8"),
        (gzip.compress(table(">{n}\n{s}").encode(), mtime=0)[:-9], "cut short"),
        ("@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII\n", "line 5: this FASTQ record"),
        ("ACGTACGTACGT\n>b\nACGT\n", "line 1: a sequence before"),
    ],
)
def test_faults_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        jaxmotif.read(write(content))


@pytest.mark.parametrize(
    "fasta, labels, message",
    [
        (">a\nAC\n>b\nGT\n", "id,label\na,1\n", "line 3: the id 'b' is not in"),
        (">a\nAC\n>a\nGT\n", "id,label\na,1\n", "line 3: the id 'a' also names"),
        (">a\nAC\n", "id,label\na,1\na,0\n", "line 3: the id 'a' is listed twice"),
        (">a.1\nAC\n>a.2\nGT\n", "id,label\na,1\n", "also names"),
    ],
)
def test_ids_that_do_not_match(write, fasta, labels, message):
    with pytest.raises(InputError, match=message):
        jaxmotif.read(write(fasta), labels=write(labels, "labels"))


def test_any_bytes_give_rows_or_our_own_error(write):
    rng, outcomes = np.random.default_rng(0), set()
    pieces = [*(bytes([b]) for b in b'\n\n\n,,;\t ">@+#\r\x00\xff01'), b"ACGT", b"label", b"seq"]
    for _ in range(1500):
        path = write(b"".join(pieces[n] for n in rng.integers(len(pieces), size=rng.integers(25))))
        for options in ({}, {"labelled": False}, {"labels": path}):
            try:
                data = jaxmotif.read(path, **options)
                assert len(data.ids) == len(data.sequences) == len(data.labels or data.ids) > 0
                outcomes.add("read")
            except InputError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_tokens():
    assert alphabets.encode(["aC-gUn", ""], "dna").tokens.tolist() == [1, 2, 3, 4, 0, 0, 0]
    words = alphabets.encode(["Don't re-run, EVER!"], "words")
    assert [words.symbols[t - 1] for t in words.tokens[:-1]] == [
        "don't",
        "re-run",
        ",",
        "ever",
        "!",
    ]
    assert alphabets.encode(["a\0", "A"], "chars").tokens.tolist() == [3, 1, 0, 2, 0]


@pytest.mark.parametrize(
    "name, records, symbols",
    [
        ("aster_pearson.pro", 1, 107),
        ("dups.fasta", 5, 24),
        ("f002", 3, 1517),
        ("fa01", 2, 760),
        ("example_dos.fastq", 3, 75),
        ("example.fastq.bgz", 3, 75),
        ("wrapping_original_sanger.fastq", 3, 410),
        ("misc_dna_original_sanger.fastq", 4, 153),
        ("example2.txt", 1, 1131),
        ("hsa.fa", 4, 40),
        ("empty_id_and_seq.fa", 11, 7),
        ("with_comment.fasta", 2, 18),
        ("missingextension.gz", 3, 102),
        ("head-promoters.data", 40, 40 * 57),
    ],
)
def test_public_files(shared, name, records, symbols):
    sequences = jaxmotif.read(shared / "inputs" / name).sequences
    assert (len(sequences), sum(map(len, sequences))) == (records, symbols)
    if name != "with_comment.fasta":
        expected = "protein" if name in ("aster_pearson.pro", "fa01") else "dna"
        assert alphabets.detect(sequences) == expected
