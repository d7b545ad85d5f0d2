"""Rows of xlsx workbooks and Parquet files. Their libraries are imported only when one is met."""

import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from itertools import islice
from typing import IO, Any

import msgspec

from opinionstream.errors import InputError, OpinionstreamError, SettingsError
from opinionstream.records.limits import MAX_WORKBOOK_BYTES, Refusal
from opinionstream.records.paths import Fields
from opinionstream.records.payloads import SURROGATE
from opinionstream.records.settings import ReadSettings
from opinionstream.records.tables import check_columns, find_header, records

_log = logging.getLogger(__name__)


@contextmanager
def _reading(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except OpinionstreamError:
        raise
    except Exception as error:  # both libraries raise whatever a damaged file runs into
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"{source} is not a readable {kind}: {cause}") from error


def workbook_rows(file: IO[bytes], settings: ReadSettings, source: str) -> Iterator[tuple[int, Fields | Refusal]]:
    """The rows of the sheet that looks most like a table of records, and of every other with the same columns."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    with _reading(source, "xlsx workbook"):
        with zipfile.ZipFile(file) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                raise InputError(f"{source} is a zip archive or another program's sheet: unpack it, or save it as xlsx")
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{source} unpacks to over the limit of {MAX_WORKBOOK_BYTES:,} bytes: save it as CSV")
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            tables = [(header, sheet) for sheet in visible if (header := find_header(_cells(sheet), settings))]
            best = max((header for header, _ in tables), key=lambda header: header.rank, default=None)
            for header, sheet in tables:
                if best and sorted(header.names) == sorted(best.names):
                    yield from records(header, islice(enumerate(_cells(sheet), 1), header.line, None), settings, source)
                elif header.text_column is not None:
                    _log.warning("The sheet %r of %s has other columns, and is not read.", sheet.title, source)


def _cells(sheet: Any) -> Iterator[list[str]]:
    """Each cell as CSV would hold it, so that both give the same records."""
    from openpyxl.utils.escape import unescape

    def written(value: Any) -> str:
        if isinstance(value, str):  # a control character is stored as _x000D_
            return SURROGATE.sub("\ufffd", unescape(value)) if "_x" in value else value
        return "" if value is None else value.isoformat() if isinstance(value, date) else str(value)

    sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
    for row in sheet.iter_rows(values_only=True):
        yield [written(value) for value in row]


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise SettingsError("Parquet needs the `parquet` extra: pip install pyarrow") from error
    return pyarrow


def parquet_rows(file: IO[bytes], settings: ReadSettings, source: str) -> Iterator[tuple[int, Fields]]:
    arrow = import_pyarrow()

    def is_time(kind: Any) -> bool:
        return bool(arrow.types.is_timestamp(kind) or arrow.types.is_date(kind))

    with _reading(source, "Parquet file"):
        parquet = arrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        check_columns(parquet.schema_arrow.names, settings, source)
        # As text, because Python's datetime holds neither nanoseconds nor an absurd year.
        schema = arrow.schema(
            field.with_type(arrow.string()) if is_time(field.type) else field for field in parquet.schema_arrow
        )
        batches = parquet.iter_batches(batch_size=256, use_threads=False)
        rows = (row for batch in batches for row in batch.cast(schema).to_pylist())
        for line, row in enumerate(rows, 1):
            yield line, msgspec.to_builtins(row, builtin_types=[bytes])
