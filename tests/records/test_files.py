import csv
import gzip
import io
import json
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from opinionstream.errors import InputError
from opinionstream.records import json_rows
from opinionstream.records.files import read_file
from opinionstream.records.record import Record, Unreadable
from opinionstream.records.settings import ReadSettings

NAMES = ["id", "product", "date", "rating", "text"]
ROWS = [
    ["1800000000000000001", "Kettle", datetime(2026, 3, 4, 5, 6), 4.5, 'Crème brûlée, "superb"; £5\nand hot'],
    ["r2", "Toaster", datetime(2026, 3, 14, 15, 6), 1, "It’s slow"],
]
CLEAN = [(*row[:2], row[2].replace(tzinfo=UTC), *row[3:]) for row in ROWS]
OBJECTS = [dict(zip(NAMES, [*row[:2], row[2].isoformat(), *row[3:]], strict=True)) for row in ROWS]


def parts(outcomes):
    return [(record.record_id, record.subject, record.time, record.rating, record.text) for record in outcomes]


def texts(outcomes):
    return [outcome.text if isinstance(outcome, Record) else outcome.code for outcome in outcomes]


def table(separator=",", names=NAMES, date="%Y-%m-%d %H:%M", point=".", **dialect):
    text = io.StringIO()
    rows = [[*row[:2], row[2].strftime(date), str(row[3]).replace(".", point), row[4]] for row in ROWS]
    csv.writer(text, delimiter=separator, **dialect).writerows([names, *rows])
    return text.getvalue()


def workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported in March")
        for row in ROWS:  # a sheet for each month
            sheet = book.add_worksheet()
            sheet.write(0, 0, "Reviews")
            sheet.write_row(2, 1, NAMES)
            sheet.write_row(4, 1, row)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    columns = dict(zip(NAMES, zip(*ROWS, strict=True), strict=True))
    pyarrow.parquet.write_table(pa.table(columns | {"date": pa.array(columns["date"], pa.timestamp("ns"))}), file)
    return file.getvalue()


SAVED = {
    "clean.csv": table(),
    "excel-utf8.CSV": table().encode("utf-8-sig"),
    "windows.csv": table().encode("cp1252"),
    "unicode-text.txt": table("\t").encode("utf-16"),
    "old-mac.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "german.csv": "sep=;\r\n" + table(";", date="%d.%m.%Y %H:%M", point=","),
    "american.csv": table(date="%m/%d/%y %I:%M %p"),
    "words.tsv": table("\t", ["Review ID", "PRODUCT NAME", "Review Date ", "Stars", "reviewText"], "%d %b %Y %H:%M"),
    "titled.csv": "Reviews,,,,\n# Exported: today\n\n" + table() + ",,,,\n  \nTotal,,,5.5,\n" + ",".join(NAMES),
    "wrapped-names.csv": table(names=["Review\nID", "Product", "Date (UTC)", "Rating (1-5)", "Review\nText"]),
    "joined.csv": (table().rpartition("r2")[0] + "\ufeff" + ",".join(NAMES) + "\r\nr2" + table().rpartition("r2")[2]),
    "footer.csv": table() + "Grand Total,,,5.5,\nExported on 4 March,,,,\n",
    "nameless": table("|"),
    "packed.csv.gz": gzip.compress(table(date="%d/%m/%Y %H:%M").encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "lines.json": "\r\n".join(map(json.dumps, OBJECTS)).encode("utf-16"),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
    "objects.json": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "page.json": json.dumps({"reviews": OBJECTS, "next": None}, indent=2),
    "answer.json": json.dumps({"message": "OK", "data": {"reviews": OBJECTS}}),
    "joined.jsonl": b"".join(f"{json.dumps(item)}\n".encode("utf-8-sig") for item in OBJECTS),
    "tweets.js": "window.YTD.tweets.part0 = " + json.dumps(OBJECTS, indent=2),
    "book.xlsx": workbook(),
    "table.parquet": parquet(),
    "table.parquet.gz": gzip.compress(parquet()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_records_however_it_was_saved(read_saved, name):
    assert parts(read_saved(name, SAVED[name])) == CLEAN


@pytest.mark.parametrize("name", SAVED)
def test_standard_input_gives_what_the_file_gives(monkeypatch, name):
    content = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert parts(read_file("-", ReadSettings())) == CLEAN


def test_the_origin_is_the_line_on_which_a_record_starts(read_saved):
    assert [record.origin.line for record in read_saved("a.csv", SAVED["titled.csv"])] == [5, 7]
    assert [record.origin.line for record in read_saved("a.json", SAVED["indented.json"])] == [2, 9]


def test_each_line_of_plain_text_is_a_record(read_saved):
    lines = ["Good app, nice, product", "{sigh} it broke", "10"]
    assert texts(read_saved("a.txt", "\r\n\r\n".join(lines))) == lines


def test_a_table_of_one_column_keeps_its_commas(read_saved):
    assert texts(read_saved("a.csv", "Good, but loud\nPoor\n", text_field="1")) == ["Good, but loud", "Poor"]
    assert texts(read_saved("a.csv", 'Review\nGood, but loud\n"Poor, really"\n')) == ["Good, but loud", "Poor, really"]


@pytest.mark.parametrize("name", ["clean.csv", "unicode-text.txt", "nameless"])
def test_a_table_without_a_header_is_read_by_column_number(read_saved, name):
    content = table({"clean.csv": ",", "unicode-text.txt": "\t", "nameless": "|"}[name]).partition("\r\n")[2]
    numbers = {f"{role}_field": str(n) for n, role in enumerate(["id", "subject", "time", "rating", "text"], 1)}
    assert parts(read_saved(name, content, **numbers)) == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_first_accent_far_down_a_file_is_read(read_saved, encoding, pack):
    content = "text\n" + ("a" * 9999 + "\n") * 200 + "Café"
    assert read_saved("a.csv", pack(content.encode(encoding)))[-1].text == "Café"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Review #,Review (1-5),Review\n7,1,Poor", ["Poor"]),
        ('id,"Review\nText"\n7,Poor', ["Poor"]),
        ("Report\n\nid,text,rating,2026\n7,Poor,1,x", ["Poor"]),
        ("Product,Kettle\nMonth,March\n,\nStars,Comment\n1,Poor", ["Poor"]),
        ('"Reviews of March\nid,text\n7,Poor', ["Poor"]),
        ("id,text,\n7,Poor,call back\n8,Good, but loud,", ["Poor", "bad-row"]),
        ('id,text\n7,"Not \\"new\\", used"\n8,"Ends in \\"', ['Not "new", used', "Ends in \\"]),
    ],
    ids=["numbered", "wrapped", "year-column", "notes-above", "quote-above", "unnamed-column", "backslash"],
)
def test_the_text_column_is_found_and_read_whole(read_saved, content, expected):
    assert texts(read_saved("a.csv", content)) == expected


def test_a_date_and_a_time_of_day_may_have_a_column_each(read_saved):
    records = read_saved("a.csv", "Date,Time,Review\n14/03/2026,5:06 PM,a\n04/03/2026,,b")
    assert [f"{record.time:%m-%d %H:%M}" for record in records] == ["03-14 17:06", "03-04 00:00"]


def test_another_encoding_can_be_named(read_saved):
    assert texts(read_saved("a.csv", "text\nCafé".encode("mac-roman"), encoding="mac-roman")) == ["Café"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", b'{"text": "a\n{"text": "\xff"}\n{"text": "\xc3\xa9"}', ["bad-json", "bad-encoding", "é"]),
        ("a.json", '[{"text": a}, {"text": "b", "rating": NaN}, 5, "c"]', ["bad-json", "b", "not-a-record", "c"]),
        ("a.json", '[{"text": "a"}, {"text": ', ["a", "bad-json"]),
        ("a.csv", b"id,text\n1,\xc3\xa9\n2,\xff\n3,c", ["é", "bad-encoding", "c"]),
        ("a.csv", "text\né\n\ud83d\nc".encode("utf-16", "surrogatepass"), ["é", "bad-encoding", "c"]),
        ("a.csv", 'id,text\n1,"open\n2,b\n3,"c"\n4,"cut', ["bad-row", "b", "c", "bad-row"]),
        ("a.csv", 'id,text\n1,Good, but loud\n2\n3,"Big" deal', ["bad-row", "bad-row", '"Big" deal']),
        ("a.tsv", 'id\ttext\tstars\n1\t"open\t1\n2\tb\t2\n3"\tc\t3', ['"open', "b", "c"]),
    ],
)
def test_a_bad_row_costs_only_itself(read_saved, name, content, expected):
    assert texts(read_saved(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.csv", "id,kind,words\n1,review,Fine", {}, "no text column. Choose --text-field from: id, kind, words"),
        ("a.csv", "kind,words\ncomment,Fine", {}, "no text column. Choose --text-field from: kind, words"),
        ("a.csv", "7,The lid leaks,2", {}, "If it has no header, give the column's number"),
        ("a.csv", "7,The lid leaks,2", {"text_field": "4"}, "no column '4'. Choose --text-field from: 1, 2, 3"),
        ("a.json", f"```json\n{SAVED['indented.json']}\n```", {}, "Markdown fence"),
        ("a.json", f"// today\n{SAVED['indented.json']}", {}, "starts with a comment"),
        ("a.png", bytes(range(256)), {}, "is binary"),
        ("a.csv", table(), {"time_field": "day"}, "no column 'day'. Choose --time-field from: id, product"),
        ("a.csv", "date,text\n01/02/2026,a\n03/04/2026,b", {}, "give --date-order"),
        ("a.csv", "date,text\n01/02/2026,a\n13/02/2026,b\n02/13/2026,c", {}, "day-first date on line 3 .* line 4"),
        ("a.json", '[{"text": "a"},', {}, "cut short"),
        ("a.csv.gz", gzip.compress(table().encode())[:-12], {}, "cannot read a.csv.gz"),
        ("a.xlsx", SAVED["book.xlsx"][:-100], {}, "not a readable xlsx"),
        ("a.parquet", SAVED["table.parquet"][:-100], {}, "not a readable Parquet"),
        ("a.zip", b"PK\x03\x04" + bytes(26) + b"PK\x05\x06" + bytes(18), {}, "zip archive .* unpack it"),
        ("a.xls", "<html><table></table></html>", {}, "a web page"),
        ("a.xls", b"\xd0\xcf\x11\xe0", {}, "save it as xlsx or CSV"),
        ("a.csv", table().encode("utf-16-le"), {}, "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(read_saved, name, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read_saved(name, content, **options)


def test_the_last_date_of_a_column_decides_the_first(read_saved):
    content = "date,text\n" + "01/02/2026,a\n" * 6000
    assert read_saved("a.csv", content + "13/02/2026,b")[0].time.month == 2
    assert read_saved("a.csv", content + "02/13/2026,b")[0].time.month == 1


def test_identical_rows_are_distinct_records_that_keep_their_ids_in_an_overlapping_export(read_saved):
    rows = ["5.70E+17,Ann,Great!", "5.70E+17,Ann,Great!", "5.70E+17,Ben,Great!"]
    first = [record.record_id for record in read_saved("a.csv", "\n".join(["id,user,text", *rows]))]
    later = ["id,user,text,votes", "5.69E+17,Cy,Great!,0", *(f"{row},3" for row in reversed(rows))]
    second = [record.record_id for record in read_saved("b.csv", "\n".join(later))]
    assert len(set(first)) == 3
    assert set(second[1:]) == set(first)
    assert second[0] not in first


def test_an_undated_row_stays_undated(read_saved):
    (record,) = read_saved("a.csv", "text\nFine")
    assert (record.time, record.time_source) == (None, None)


@pytest.mark.parametrize(
    "time", [pa.array([2**62], pa.timestamp("ms")), pa.array([2**30], pa.date32())], ids=["time", "date"]
)
def test_a_parquet_files_absurd_time_costs_no_record(read_saved, time):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"text": ["a"], "time": time}), file)
    (record,) = read_saved("a.parquet", file.getvalue())
    assert (record.text, record.time) == ("a", None)


def test_a_deletion_without_an_id_is_a_dead_letter(read_saved):
    (outcome,) = read_saved("a.jsonl", '{"op": "d", "before": null}')
    assert isinstance(outcome, Unreadable)


_VALUES = st.recursive(
    st.integers() | st.text('ab"\\[]{}, \né'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"}'), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(_VALUES, max_size=4), st.sampled_from([None, 1]), st.integers(1, 9))
def test_an_arrays_values_are_found_wherever_its_pieces_end(values, indent, piece):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_rows, "_PIECE", piece)
        found = list(json_rows.json_values(io.StringIO(json.dumps(values, indent=indent)), "a.json"))
    assert [json.loads(text) for _, text in found] == values
