import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import os
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldavi.corpus import Corpus, limits, read_corpus
from ldavi.corpus.readers import files

HEADER = ["id", "year", "text"]
ROWS = [
    ["007", "1999", 'Le café était très bon, et le garçon a dit "voilà"; déjà.'],
    ["008", "2001", "Une journée à la plage,\navec des élèves près de la forêt."],
    ["009", "2003", ""],
    ["010", "2005", "Noël à l’hôtel: un dîner où la crème brûlée coûte 5 €."],
]
TEXTS = tuple(row[2] for row in ROWS)
FRAME = pd.DataFrame(ROWS, columns=HEADER).astype({"year": int})
RECORDS = FRAME.to_dict("records")


def delimited(rows=(HEADER, *ROWS), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(path, **options)

    return read


SAVED = {
    "clean.csv": delimited(),
    "UPPER.CSV": delimited(),
    "table.txt": delimited(),
    "semicolon.csv": delimited(delimiter=";"),
    "tab.csv": delimited(delimiter="\t"),
    "pipe.csv": delimited(delimiter="|"),
    "clean.tsv": delimited(delimiter="\t"),
    "crlf.csv": delimited(lineterminator="\r\n"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "spaced.csv": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "backslash.csv": delimited(doublequote=False, escapechar="\\"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "utf16.csv": delimited().encode("utf-16"),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "windows.csv": delimited().encode("cp1252"),
    "blank_rows.csv": delimited([[], HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], []]),
    "title.csv": delimited([["Reviews"], ["Exported", "today"], [], HEADER, *ROWS]),
    "padded_title.csv": delimited([["Guest book", "", ""], HEADER, *ROWS]),
    "sep.csv": "sep=;\n" + delimited(delimiter=";"),
    "spare_columns.csv": delimited([*row, "", ""] for row in (HEADER, *ROWS)),
    "joined.csv": delimited([HEADER, *ROWS[:2]]) + "\ufeff" + delimited([HEADER, *ROWS[2:]]),
    "zipped.csv.gz": gzip.compress(delimited().encode()),
    "zipped.csv.bz2": bz2.compress(delimited().encode(), 1),
    "zipped.csv.xz": lzma.compress(delimited().encode()),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 4, "results": RECORDS}),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace("}\n", "}\r\n\r\n"),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "index.json": FRAME.to_json(orient="index"),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "keyed.json": FRAME.set_index("id").to_json(orient="index"),
    "table.parquet": FRAME.to_parquet(),
    "book.xlsx": workbook(about=[["Notes"]], data=[["Title"], [], HEADER, *FRAME.values.tolist()]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    corpus = read(name, SAVED[name])
    assert corpus.texts == TEXTS
    assert corpus.ids == ("007", "008", "009", "010")
    assert corpus.metadata.to_dict("list") == FRAME[["id", "year"]].to_dict("list")
    assert corpus.fingerprint == Corpus.from_texts(TEXTS).fingerprint
    assert "Text: 'text'." in corpus.summary.notes


@pytest.mark.parametrize("name", ["crlf.csv", "utf16.csv", "array.json", "lines.jsonl"])
def test_block_boundaries_change_nothing(read, name, monkeypatch):
    padding = {"csv": "\n" * 99, "json": " " * 99, "jsonl": " " * 99}[name.split(".")[1]]
    content = SAVED[name] if "utf16" in name else padding + SAVED[name]
    for size in range(131, 260, 7):
        monkeypatch.setattr(files, "BLOCK", size)
        options = {"delimiter": ","} if name.endswith("csv") else {}
        assert read(name, content, **options).texts == TEXTS


def test_skipped_rows_are_reported(read):
    summary = str(read("a.csv", SAVED["title.csv"]).summary)
    assert "2 rows above the table, from 'Reviews'" in summary
    assert "1 blank row" in summary
    assert "Set sheet= to read 'about'" in str(read("a.xlsx", SAVED["book.xlsx"]).summary)


def test_a_dataframe_keeps_its_index_and_values():
    frame = pd.DataFrame({"body": ["red fox", None], "n": pd.array([2**60 + 1, None])}, ["a", "b"])
    corpus = read_corpus(frame)
    assert (corpus.ids, corpus.texts) == (("a", "b"), ("red fox", ""))
    assert corpus.metadata["n"][0] == 2**60 + 1


def test_metadata_is_written_back_as_it_was_read(read):
    table = "a,b,c,d,e,f\n007,1,1.50,NA,2.5,12345678901234567890\n8,,2.5,null,,1\n"
    lines = zip(table.splitlines(), ["text", "red fox", "big owl"], strict=True)
    corpus = read("a.csv", "".join(f"{line},{text}\n" for line, text in lines))
    assert corpus.metadata.to_csv(index=False, lineterminator="\n") == table
    book = workbook(s=[["day", "n", "text"], [datetime.date(2020, 1, 2), 3, "red fox"]])
    assert read("a.xlsx", book).metadata.to_dict("records") == [{"day": "2020-01-02", "n": 3}]


def test_columns_by_name_case_position_and_joined(read):
    table = "Key,Head Line,Story\nk1,Red fox,big owl\nk2,Old elk,tan yak\n"
    assert read("a.csv", table, text_column=" story").texts == ("big owl", "tan yak")
    assert read("a.csv", table, text_column=2, id_column="KEY").ids == ("k1", "k2")
    joined = read("a.csv", table, text_column=["head_line", "3"])
    assert (joined.texts[0], list(joined.metadata)) == ("Red fox\n\nbig owl", ["Key"])


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("headless.csv", delimited(ROWS), TEXTS),
        ("unusual.csv", delimited([["Nr", "Jahr", "Wortlaut"], *ROWS]), TEXTS),
        ("one.csv", delimited([["Avis"], *([text] for text in TEXTS)]), TEXTS),
        ("one_headless.csv", delimited([text] for text in TEXTS), TEXTS),
        ("unquoted.csv", "text\nred fox, owl\nelk, yak\n", ("red fox, owl", "elk, yak")),
        ("quotes.tsv", 'n\ttext\n1\t"Red" fox\n2\t"big\n3\telk"\n', ('"Red" fox', '"big', 'elk"')),
        ("strings.json", '["red fox", "", null]', ("red fox", "", "")),
        ("nested.jsonl", '{"a": {"text": "red fox"}, "n": 1}', ("red fox",)),
        ("single.jsonl", '{"text": "red fox", "tags": [{"name": "owl"}]}', ("red fox",)),
        ("named.json", '{"x": "red fox", "y": "owl"}', ("red fox", "owl")),
        (
            "lines.txt",
            "red fox\r\n\r\nbig\x0cowl\u2028elk\rend\n\n",
            ("red fox", "", "big\x0cowl\u2028elk", "end"),
        ),
        ("prose.mallet", "d1 x Red fox, big owl.\n", ("Red fox, big owl.",)),
        (
            "big.csv",
            f'id,text\n1,"{"big owl, " * 120_000}"\n2,elk\n',
            ("big owl, " * 120_000, "elk"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 17 else "",
)
def test_the_texts_are_found_with_no_option(read, name, content, texts):
    assert read(name, content).texts == texts


def test_lists_of_words_and_mallet_lines_are_tokens(read):
    for name, content in (
        ("a.jsonl", '{"id": "d", "words": ["The", "a"]}'),
        ("a.mallet", "d x The a"),
    ):
        corpus = read(name, content)
        assert (corpus.vocabulary, corpus.ids, corpus.texts) == (("The", "a"), ("d",), None)


def test_legacy_encodings_are_recognised_even_after_a_long_ascii_start(read):
    japanese = ("東京の会社は新しい電話を発売した。", "猫が庭で魚を食べました。")
    assert read("a.txt", "\n".join(japanese).encode("shift_jis")).texts == japanese
    for encoding in "utf-8", "cp1252":
        content = "stray \x1b \0\n" + ("plain words " * 100 + "\n") * 1000 + TEXTS[3]
        assert read("a.txt", content.encode(encoding)).texts[-1] == TEXTS[3]


def test_standard_input_is_utf8_in_any_locale():
    script = "import ldavi; print(ascii(ldavi.read_corpus('-').texts))"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for content in SAVED["bom.csv"], gzip.compress(SAVED["lines.json"].encode()):
        output = subprocess.check_output(
            [sys.executable, "-c", script], input=content, env=environment
        )
        assert output.decode().strip() == ascii(TEXTS)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "id,text\n1,fox\n2,owl,elk\n3,yak\n", {}, r"a\.csv, line 3: the row has 3 cells"),
        ("a.csv", 'id,text\n1,"a\nb"\n2\n3,yak\n', {}, "line 4: the row has 1 cell"),
        ("a.csv", 'id,text\n1,fox\n2,"owl\n3,yak\n', {}, "line 3: a quoted cell is not closed"),
        (
            "a.csv",
            delimited(),
            {"text_column": "body"},
            "'body' is not one of 'id', 'year', 'text'",
        ),
        ("a.csv", "id,x,y\n1,red fox,big owl\n", {}, "text_column=.*'x', 'y'"),
        ("a.csv", "apple\npear\nfig\n", {}, "line 1: 'apple' could be a header.*header="),
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id,text\n", {}, "no documents"),
        ("a.txt", b"fox\nowl\ncaf\xe9\n", {"encoding": "utf-8"}, r"a\.txt, line 3.*encoding="),
        ("a.txt", "fox", {"encoding": "hex"}, "not a known text encoding"),
        ("a.txt", "fox", {"format": "pdf"}, "not one of csv"),
        ("a.txt", "fox", {"vocabulary": ["a"]}, "vocabulary= does not apply"),
        ("a.pdf", "%PDF-1.4", {}, "save it as text"),
        ("a.txt.gz", gzip.compress(b"fox " * 99)[:-12], {}, "cut off"),
        ("a.jsonl", '{"text": "fox"}\n{"text": owl}\n', {}, "line 2: not valid JSON"),
        ("a.json", '[{"text": "fox"},\n', {}, "cut off"),
        ("a.json", '{"a":' * 101 + "1" + "}" * 101, {}, "nested more than 100"),
        ("a.json", "[" * 100_000, {}, "nested more than 100"),
        ("a.xlsx", "not a workbook", {}, "not a spreadsheet"),
        ("a.xlsx", SAVED["book.xlsx"], {"sheet": "x"}, "'about', 'data'"),
        ("a.parquet", SAVED["table.parquet"][:-20], {}, "not a Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_faults_name_the_file_the_line_and_the_option(read, name, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(name, content, **options)


def test_the_header_option_settles_an_ambiguous_file(read):
    assert len(read("a.csv", "apple\npear\nfig\n", header=True)) == 2
    assert len(read("a.csv", "apple\npear\nfig\n", header=False)) == 3


def test_input_past_a_limit_is_refused(read, monkeypatch):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "far apart"
    book.save(buffer)
    with pytest.raises(ValueError, match="1,048,576 x 16,384 cells"):
        read("a.xlsx", buffer.getvalue())
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    with pytest.raises(ValueError, match="200 times its size"):
        read("a.txt.gz", gzip.compress(b"a\n" * 2**21))
    monkeypatch.setattr(limits, "MAX_LINE", 1000)
    monkeypatch.setattr(files, "BLOCK", 256)
    for name in "a.txt", "a.json":
        with pytest.raises(ValueError, match="line 2: .* over 1,000 characters"):
            read(name, '"fox"\n"' + "owl " * 1000 + '"')


def test_a_folder_or_glob_gives_a_document_per_file(tmp_path):
    contents = {"b/two.TXT": b"big\r\nowl", "a/one.txt.gz": gzip.compress(b"red fox"), "a/3": b""}
    for name, content in (contents | {"a/.hidden": b"x", "a/logo.png": b"\x89PNG"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    for source in tmp_path, f"{tmp_path}/*/*", [tmp_path / "a", tmp_path / "b"]:
        corpus = read_corpus(source)
        assert corpus.ids == ("a/3", "a/one.txt.gz", "b/two.TXT")
        assert corpus.texts == ("", "red fox", "big\nowl")
        assert corpus.metadata["folder"].tolist() == ["a", "a", "b"]
        assert "Skipped 1 file of other kinds: logo.png." in corpus.summary.notes
    with pytest.raises(FileNotFoundError, match="nothing"):
        read_corpus(tmp_path / "nothing*.txt")


def test_a_folder_of_tables_is_one_table(tmp_path):
    (tmp_path / "a.csv").write_text(delimited([HEADER, *ROWS[:2]]), "utf-8")
    (tmp_path / "b.jsonl").write_text(json.dumps(RECORDS[2:]))
    for name in "README.md", "LICENSE", "NOTES":
        (tmp_path / name).write_text("About the data")
    corpus = read_corpus(tmp_path)
    assert corpus.texts == TEXTS
    assert corpus.metadata["file"].tolist() == ["a.csv", "a.csv", "b.jsonl", "b.jsonl"]


def test_passages_and_progress_while_reading(read, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    corpus = read("a.csv", delimited(), passage_words=5, progress=True)
    assert corpus.ids[:2] == ("007#1", "007#2")
    assert corpus.metadata["year"].tolist()[:2] == [1999, 1999]
    assert "Reading" in capsys.readouterr().err


CELL = st.text(st.sampled_from('ab ,;\t"\n\\|é猫'), max_size=12)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(CELL, CELL), max_size=6), st.sampled_from([*",;\t", "json"]))
def test_what_is_written_is_read_back(tmp_path_factory, rows, style):
    rows = [("d0", "x", "red fox"), *((f"d{n}", *row) for n, row in enumerate(rows, 1))]
    path = tmp_path_factory.getbasetemp() / ("round.json" if style == "json" else "round.csv")
    names = ("id", "note", "text")
    if style == "json":
        path.write_text(json.dumps([dict(zip(names, row, strict=True)) for row in rows]))
    else:
        path.write_bytes(delimited([names, *rows], delimiter=style).encode())
    corpus = read_corpus(path, language="none")
    assert list(zip(corpus.ids, corpus.metadata["note"], corpus.texts, strict=True)) == rows
