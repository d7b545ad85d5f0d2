import csv
import io
from datetime import UTC, datetime

import openpyxl
import pyarrow.parquet
import pytest
from rich.console import Console

from opinionstream.errors import SettingsError
from opinionstream.events import Aspect, AspectEvent, Sentence, SubjectivityEvent
from opinionstream.output import writers
from opinionstream.output.terminal import TerminalTable
from opinionstream.records.record import Origin, PassedOver

FORMULA = '=HYPERLINK("x") café; lid'
WHEN = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)


def events(text):
    """Both events of a text whose first and last three characters are aspects."""
    envelope = dict.fromkeys(["subject", "rating", "repost_of"]) | {"id": "e", "source": "a.csv", "model": "m"}
    envelope |= {"record_id": "1800000000000000001", "time": WHEN, "time_source": "record", "origin": Origin(line=2)}
    envelope |= {"mentioned": [], "attributes": {"tags": ["a"]}, "text": text}
    aspects = [Aspect(text[at : at + 3], "lid", at, at + 3, 0, "negative", 0.9) for at in (0, len(text) - 3)]
    sentences = [Sentence(0, len(text), "subjective", 0.9, "negative", 0.9)]
    opinions = SubjectivityEvent(**envelope, subjectivity="subjective", polarity="negative", sentences=sentences)
    return AspectEvent(**envelope, aspects=aspects), opinions


def written(path, *texts):
    with path.open("wb") as file, writers.writer_for(path)(file, ["tags"]) as write:
        for text in texts:
            write([events(text), PassedOver("like")])
    return path


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.TSV", "\t")])
def test_csv_has_a_row_for_each_mention_and_starts_no_formula(tmp_path, name, separator):
    with written(tmp_path / name, FORMULA).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=separator))
    assert [row["term"] for row in rows] == ["'=HY", "lid"]
    assert (rows[1]["text"], rows[1]["time"]) == (f"'{FORMULA}", "2026-03-04T05:06:07Z")
    assert rows[1]["attributes.tags"] == '["a"]'


@pytest.mark.parametrize("text", [FORMULA, "{=1+1}", "https://example.com/lid", "<r><t>a</t> & <lid</r>"])
def test_a_workbook_holds_texts_and_ids_as_text(tmp_path, text):
    header, _, row = openpyxl.load_workbook(written(tmp_path / "a.xlsx", text)).active.rows
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert (cells["text"].value.rstrip(), cells["text"].data_type, cells["text"].hyperlink) == (text, "s", None)
    assert (cells["record_id"].value, cells["time"].value) == ("1800000000000000001", WHEN.replace(tzinfo=None))


def test_a_full_sheet_goes_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "SHEET_ROWS", 4)
    assert [sheet.max_row for sheet in openpyxl.load_workbook(written(tmp_path / "a.xlsx", "lid a", "lid b"))] == [4, 2]


def test_parquet_has_typed_columns_and_marks_a_text_cut_to_fit_a_cell(tmp_path):
    rows = pyarrow.parquet.read_table(written(tmp_path / "a.parquet", FORMULA, "😀" * 20_000)).to_pylist()
    assert [rows[0][name] for name in ("text", "time", "start", "confidence")] == [FORMULA, WHEN, 0, 0.9]
    assert rows[3]["text"] == "😀" * 16_382 + "…"


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(SettingsError, match=r"\.xlsx"):
        writers.writer_for(tmp_path / "a.xls")


def test_a_text_cannot_steer_the_terminal():
    screen = io.StringIO()
    table = TerminalTable(Console(file=screen, width=120))
    for _ in range(2):
        table.write([events("[red]Odd\x1b[2J\u202e :smile: lid")])
    assert screen.getvalue().count("[red]Odd [2J  :smile: lid") == 2
    assert screen.getvalue().count("Aspects") == 1
