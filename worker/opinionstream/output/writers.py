"""The forms that `analyze` writes. Each takes batches of results, and holds none for longer than it must."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from opinionstream.errors import SettingsError
from opinionstream.events import encode
from opinionstream.output import mentions
from opinionstream.output.batches import Result
from opinionstream.records.binary_files import import_pyarrow
from opinionstream.records.record import PassedOver

Write = Callable[[Sequence[Result]], None]
Writer = Callable[[BinaryIO, Sequence[str]], AbstractContextManager[Write]]  # takes the file and the kept paths

SHEET_ROWS = 1_048_576
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROW_GROUP_BYTES = 16 * 1024 * 1024
_MISLEADING_SUFFIXES = (".xls", ".xlsm", ".ods", ".gz", ".zip", ".xml", ".html", ".pdf", ".avro")


@contextmanager
def json_lines(file: BinaryIO, _keep: Sequence[str] = ()) -> Iterator[Write]:
    def write(results: Sequence[Result]) -> None:
        events = (event for result in results for event in (result if isinstance(result, tuple) else [result]))
        file.write(b"".join([encode(event) + b"\n" for event in events if not isinstance(event, PassedOver)]))
        file.flush()

    yield write


@contextmanager
def _delimited(separator: str, file: BinaryIO, keep: Sequence[str]) -> Iterator[Write]:
    with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:  # without the mark, Excel does not read UTF-8
        # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside a text.
        writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(text, delimiter=separator).writerow(map(_plain, mentions.columns(keep)))

        def write(results: Sequence[Result]) -> None:
            writer.writerows(map(_plain, row) for row in mentions.rows(results, keep))
            text.flush()

        yield write


def _plain(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


@contextmanager
def _workbook(file: BinaryIO, keep: Sequence[str]) -> Iterator[Write]:
    import xlsxwriter

    names = list(mentions.columns(keep))
    options = {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", "use_zip64": True}
    with xlsxwriter.Workbook(file, {"constant_memory": True, **options}) as workbook:
        bold = workbook.add_format({"bold": True})

        def new_sheet() -> Any:
            sheet = workbook.add_worksheet(f"Mentions {len(workbook.worksheets()) + 1}".removesuffix(" 1"))
            sheet.write_row(0, 0, names, bold)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, 0, len(names) - 1)
            for column, name in enumerate(names):
                sheet.set_column(column, column, {"sentence": 70, "text": 70, "time": 19}.get(name, len(name) + 6))
            return sheet

        sheet, used = new_sheet(), 1

        def write(results: Sequence[Result]) -> None:
            nonlocal sheet, used
            for row in mentions.rows(results, keep):
                if used == SHEET_ROWS:
                    sheet, used = new_sheet(), 1
                for column, value in enumerate(row):
                    if isinstance(value, str):  # `write` would make formulas and links of them
                        sheet.write_string(used, column, _not_markup(value))
                    else:
                        sheet.write(used, column, value)
                used += 1

        yield write


def _not_markup(text: str) -> str:
    """XlsxWriter copies a string of the form <r>...</r> into the sheet's XML without escaping it."""
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


@contextmanager
def _parquet(file: BinaryIO, keep: Sequence[str]) -> Iterator[Write]:
    arrow = import_pyarrow()
    types = {str: arrow.string(), int: arrow.int64(), float: arrow.float64(), datetime: arrow.timestamp("us", "UTC")}
    schema = arrow.schema((name, types[kind]) for name, kind in mentions.columns(keep).items())
    held: list[list[Any]] = []
    size = 0

    def flush() -> None:
        nonlocal size
        if held:
            writer.write_table(arrow.table(list(map(list, zip(*held, strict=True))), schema=schema))
        held.clear()
        size = 0

    def write(results: Sequence[Result]) -> None:
        nonlocal size
        for row in mentions.rows(results, keep):
            held.append(row)
            size += sum(len(value) if isinstance(value, str) else 32 for value in row)
            if size > _ROW_GROUP_BYTES:
                flush()

    with arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        try:
            yield write
        finally:
            flush()


_TABLES: dict[str, Writer] = {
    ".csv": partial(_delimited, ","),
    ".tsv": partial(_delimited, "\t"),
    ".xlsx": _workbook,
    ".parquet": _parquet,
}


def writer_for(path: Path) -> Writer:
    suffix = path.suffix.lower()
    if suffix in _MISLEADING_SUFFIXES:
        raise SettingsError(f"--output cannot write {suffix}: end the name in .jsonl, {', '.join(_TABLES)}")
    if suffix == ".parquet":
        import_pyarrow()
    return _TABLES.get(suffix, json_lines)
