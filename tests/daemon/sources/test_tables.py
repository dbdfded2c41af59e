"""Reading tables as people save them."""

import gzip
import json
import os

import pytest

from hamsift.core.content.reading import read
from hamsift.inlets.shared.payloads import JSON, Payload
from hamsift.inlets.shared.submissions import content_of
from hamsift.settings import load_settings
from hamsift.sources.table_layout import Layout
from hamsift.sources.table_text import MAX_CHARS
from hamsift.sources.tables import TableReader
from hamsift.system.errors import UserError

DEFAULTS = load_settings(os.devnull, {})
DOCUMENTS = [
    {"author": "José", "text": "Win; now, €5", "label": "spam"},
    {"text": 'He said "hi"\nand left', "label": "ham"},
]
CLEAN = 'author,text,label\nJosé,"Win; now, €5",spam\n,"He said ""hi""\nand left",ham\n'
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = 'AUTHOR;Text;Label\nJosé;"Win; now, €5";SPAM\n;"He said ""hi""\nand left"; Ham \n'
TABS = 'author\ttext\tlabel\nJosé\tWin; now, €5\t1\n\t"He said ""hi""\nand left"\t0\n'
LINES = "".join(json.dumps(each) + "\n" for each in DOCUMENTS)
NUMBERS = {"columns": [("author", "1"), ("text", "2"), ("label", "3")]}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def table(content, settings=DEFAULTS, **options):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        table.reader = TableReader(Layout(settings, **options), settings)
        return [(row.label, row.about.excerpt) for row in table.reader.tables(["t"])]

    return table


def as_sent(document, settings=DEFAULTS):
    content = content_of(Payload(json.dumps(document).encode(), JSON), settings)
    return document["label"], read(content, settings)


SAVED = {
    "clean": (CLEAN, {}),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "old mac": (CLEAN.replace("\n", "\r").rstrip(), {}),
    "semicolons": (SEMICOLONS, {}),
    "sep line": ("sep=;\n" + SEMICOLONS, {}),
    "blank rows": ("\n,,\n" + CLEAN.replace("spam\n", "spam,,\n\n , ,\n"), {}),
    "title": ("Comments of March\n\n" + CLEAN, {}),
    "padded": ('author, text, label\nJosé, "Win; now, €5", spam\n' + BODY.split("\n", 1)[1], {}),
    "joined": (CLEAN.replace("spam\n", "spam\n\ufeffauthor,text,label\n"), {}),
    "tabs": (TABS, {}),
    "unicode text": (TABS.encode("utf-16"), {"encoding": "utf-16"}),
    "code page": (SEMICOLONS.encode("cp1252"), {"encoding": "cp1252"}),
    "no header": (BODY, NUMBERS),
    "no header, tabs": (TABS.partition("\n")[2], NUMBERS),
    "numbers and a header": (SEMICOLONS, NUMBERS),
    "other names": (
        "Who,Body,Class\n" + BODY,
        {"columns": [("Author", "who"), ("text", "BODY"), ("label", "3")]},
    ),
    "true and false": (
        CLEAN.replace("spam", "TRUE").replace("ham", "FALSE") + "a,b,?\n",
        {"labels": [("true", "spam"), ("False", "HAM"), ("?", "skip")]},
    ),
    "json lines": (LINES, {}),
    "json lines, untidy": ("\ufeff\n" + LINES.replace('"text"', '"Text"') + "\r\n", {}),
}


@pytest.mark.parametrize(("content", "options"), SAVED.values(), ids=SAVED)
def test_a_row_is_the_same_text_as_its_json(table, content, options):
    assert table(content, **options) == list(map(as_sent, DOCUMENTS))
    assert not table.reader.has_bad_rows


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ('{"title": "Hi", "body": "there", "user": {"name": "ann"}, "ip": 7, "label": 0}', []),
        ("ip,User.Name,body,title,label\n7,ann,there,Hi,ham", []),
        ('text,author,ip,label\n"Hi\nthere",ann,7,ham', []),
        ("title,b,c,ip,label\nHi,there,ann,7,ham", [("body", "b"), ("user.name", "c")]),
        ('title,all,c,ip,label\nx,"Hi\nthere",ann,7,ham', [("text", "all"), ("author", "c")]),
    ],
)
def test_the_configured_fields(table, tmp_path, content, columns):
    (config := tmp_path / "hamsift.toml").write_text(
        '[json]\ntext_fields = ["title", "body"]\nmetadata_fields = ["user.name", "ip"]'
    )
    settings = load_settings(str(config), {})
    sent = {"title": "Hi", "body": "there", "user": {"name": "ann"}, "ip": 7, "label": "ham"}
    assert table(content, settings, columns=columns) == [as_sent(sent, settings)]


def test_bad_rows_are_named_and_the_others_kept(table):
    rows = table('text,label\n"a\nb",ham\nc, d,spam\ne\n,ham\nf,\ng,spam\nh\n')
    assert [excerpt.text for _, excerpt in rows] == ["a\nb", "g"]
    assert table.reader.has_bad_rows
    assert table.reader.skipped.lines() == [
        "skipped 2: too few cells (t, line 5; t, line 9)",
        "skipped 1: too many cells; a text with a separator needs quotes (t, line 4)",
        "skipped 1: no text (t, line 6)",
        "skipped 1: no label in the column 'label' (t, line 7)",
    ]


def test_bad_lines_of_json(table):
    lines = ['{"text": "a\\ud83d", "label": 1}', "{", '{"text": [], "label": 1}', "[" * 10**5]
    assert [excerpt.text for _, excerpt in table("\n".join(lines))] == ["a\ufffd"]
    assert table.reader.skipped.lines() == [
        "skipped 2: not a JSON object (t, line 2; t, line 4)",
        "skipped 1: the text is not a string (t, line 3)",
    ]


def test_a_first_row_that_is_taken_for_a_header_is_named(table):
    assert len(table("x,y,smap\n" + BODY, **NUMBERS)) == 2
    assert "taken as the header" in table.reader.skipped.lines()[0]


def test_quotes_as_plain_text(table):
    rows = table('ham\t"Hi" she said\n', columns=[("label", "1"), ("text", "2")], quotes=False)
    assert rows == [as_sent({"text": '"Hi" she said', "label": "ham"})]


def test_only_an_export_loses_its_apostrophes(table):
    assert table("id,text,label\n1,'=),ham") == [as_sent({"text": "'=)", "label": "ham"})]


def test_a_cell_far_over_the_csv_modules_own_limit(table):
    document = {"text": "word " * 200_000, "label": "ham"}
    assert table(f"text,label\n{document['text']},ham") == [as_sent(document)]


REFUSED = {
    "open quote": (CLEAN + 'a,"oops,ham\nb,c,spam\n', {}, "line 5: a quote .* not closed"),
    "closed too late": (CLEAN + 'a,"oops,ham\nb,"c",spam\n', {}, "line 5: .* --no-quotes"),
    "endless quote": (CLEAN + 'a,"' + ("x" * 9999 + "\n") * 401, {}, "line 5: .* 4,000,000"),
    "endless line": (CLEAN + "x" * (MAX_CHARS + 1), {}, "line 5: over 4,000,000"),
    "code page": (CLEAN.encode("cp1252"), {}, "line 2: not UTF-8 .* --encoding cp1252"),
    "utf-16": (TABS.encode("utf-16"), {}, "line 1: not UTF-8 .* --encoding utf-16"),
    "utf-16, no mark": ("text\tlabel\n".encode("utf-16-le"), {}, "--encoding utf-16"),
    "not utf-16": (CLEAN, {"encoding": "utf-16"}, "not UTF-16"),
    "xlsx": (b"PK\x03\x04\x14\0\x06\0", {}, r"\.xlsx.* save the sheet as CSV"),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), {}, "compressed"),
    "json array": (json.dumps(DOCUMENTS), {}, "one JSON document"),
    "other names": ("Body;Class\na;1", {}, "among 'Body', 'Class'; give --column text=NAME"),
    "a list": ("one\ntwo\n", {}, "--lines"),
    "two of a name": ("text,Text,label\n", {}, "two columns are named 'text'"),
    "other labels": (CLEAN + "a,b,2\nc,d,2", {}, r"line 5: unknown label '2' \(2 rows\)\n.*--map"),
    "other labels, by number": ("a,b,2\n" + BODY, NUMBERS, "line 1: unknown label '2'"),
    "no labels": ("text,label" + "".join(f"\na,w{n}" for n in range(99)), {}, "--column label="),
    "absent column": (CLEAN, {"columns": [("author", "who")]}, "no column 'who'"),
    "number too high": (BODY, {"columns": [("text", "2"), ("label", "4")]}, "no column '4'"),
    "number 0": (BODY, {"columns": [("text", "0")]}, "numbered 1, 2, 3"),
    "unknown field": (CLEAN, {"columns": [("ip", "x")]}, "json.metadata_fields"),
    "map to nothing": (CLEAN, {"labels": [("2", "promo")]}, "no such label"),
}


@pytest.mark.parametrize(("content", "options", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_its_cause(table, content, options, cause):
    with pytest.raises(UserError, match=cause):
        table(content, **options)


def test_long_cells_and_blank_rows_do_not_hide_the_shape(table):
    assert table(";;\n" * 60 + SEMICOLONS) == table(CLEAN)
    poem = "a line\n" * 60
    rows = table(f'ann,"{poem}",ham\n{BODY}', **NUMBERS)
    assert [label for label, _ in rows] == ["ham", "spam", "ham"]
