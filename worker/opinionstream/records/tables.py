"""Rows under a header, from delimited text or a workbook."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from opinionstream.errors import InputError
from opinionstream.records.formats import FORMATS, PLAIN
from opinionstream.records.layouts import ROLES
from opinionstream.records.limits import MAX_MESSAGE_BYTES, Refusal
from opinionstream.records.paths import Fields, Shape, describe, fold
from opinionstream.records.settings import ReadSettings
from opinionstream.records.sources import check

Cells = Sequence[str]

_HEADER_ROWS = 30  # how far down a header is looked for
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # a table of one column leaves its commas unquoted
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NO_RECORD = re.compile(
    r"[\s-]*+(?:(?:(?:grand |sub-?)?totals?|sum|average|exported|generated):?\s.*)?", re.IGNORECASE | re.DOTALL
)
_NAME = re.compile(r"[^!?]{0,60}(?<![.,])")
_COLUMN_NUMBER = re.compile(r"[1-9]\d{0,3}")
_QUESTION = re.compile(r"(?:q|qid|v)\d")
_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']\s*:""")
# Columns that Qualtrics and SurveyMonkey fill for every response, folded.
_QUALTRICS = frozenset({"startdate", "enddate", "recordeddate", "responseid", "responseset", "ipaddress"})
_SURVEYMONKEY = frozenset({"respondentid", "collectorid"})
_ANSWER_KINDS = frozenset({"response", "openendedresponse"})
_KNOWN = {
    role: " ".join(getattr(form, role) for form in (PLAIN, *FORMATS) if not form.deletes).split()
    for role in ("full_text", *ROLES)
}


class Header(NamedTuple):
    line: int  # 0 if the table has none, and its columns are named by number
    names: Cells
    roles: int  # how many parts of a record it has a name for
    text_column: int | None
    width: int  # with the columns at its end that have no name

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.roles, self.text_column is not None, min(len(self.names), 2)


def find_header(rows: Iterable[Cells], settings: ReadSettings) -> Header | None:
    """Of a table's first rows, the one with the most names that a record's columns have."""
    if _has_no_header(settings):
        width = max(map(len, islice(rows, _HEADER_ROWS)), default=0)
        return _numbered(width, settings) if width else None
    headers: list[Header] = []
    widest = above = 0
    for line, cells in enumerate(islice(rows, _HEADER_ROWS), 1):
        header = _as_header(line, cells, settings)
        if headers and headers[-1].text_column is not None and _is_second_header(headers[-1].names, cells):
            break  # a question such as "Product" is no better name than the header's
        width = sum(map(bool, header.names))
        # Titles above a header are narrower, or set off by an empty row. So a data cell "review" makes no header.
        could_be = (width > widest or widest == 1) and not any(map(str.isdecimal, header.names))
        if width and (could_be or header.roles > (2 if above else 1) or not headers):
            headers.append(header)
        widest, above = max(widest, width), width
    return max(headers, key=lambda header: header.rank, default=None)


def _is_import_ids(cells: Cells) -> bool:
    return any(cells) and all(_IMPORT_ID.match(cell) for cell in cells if cell)


def _is_second_header(names: Cells, cells: Cells, below: Cells = ()) -> bool:
    """Whether a survey tool wrote the row. Only its own marks count: an answer may read like a question too."""
    pairs = [(fold(name), fold(cell.strip())) for name, cell in zip(names, cells, strict=False)]
    if any(cell in _QUALTRICS and name in (cell, "v1") for name, cell in pairs):  # legacy exports number the columns
        return True
    ids = [cell for name, cell in pairs if name in _SURVEYMONKEY]
    labels = {cell for _, cell in pairs}
    if ids:  # blank in every row if the export was made anonymous
        ids_below = [cell for name, cell in zip(names, below, strict=False) if cell and fold(name) in _SURVEYMONKEY]
        return not any(ids) and (len(ids_below) == 2 or bool(labels & _ANSWER_KINDS))
    return "openendedresponse" in labels and labels <= {"", *_ANSWER_KINDS}


def _below_survey_headers(
    names: Cells, rows: Iterator[tuple[int, Cells | Refusal]], is_pipe: bool
) -> Iterator[tuple[int, Cells | Refusal]]:
    """Qualtrics puts question texts and then import ids under the header, and SurveyMonkey the kinds of answer."""
    is_survey = any(name in _QUALTRICS | _SURVEYMONKEY or _QUESTION.match(name) for name in map(fold, names))
    top = list(islice(rows, 1 if is_pipe and not is_survey else 2))  # a pipe's second row may be long in coming
    cells = [() if isinstance(row, Refusal) else row for _, row in top]
    if len(top) == 2 and _is_import_ids(cells[1]):
        del top[:]
    elif top and (_is_import_ids(cells[0]) or _is_second_header(names, *cells)):
        del top[0]
    return chain(top, rows)


def _has_no_header(settings: ReadSettings) -> bool:
    return _COLUMN_NUMBER.fullmatch(settings.text_field or "") is not None


def _numbered(width: int, settings: ReadSettings) -> Header:
    return _as_header(0, [str(number + 1) for number in range(width)], settings)


def _as_header(line: int, cells: Cells, settings: ReadSettings) -> Header:
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    shape = Shape(name for name in names if name)

    def column(role: str, *paths: str) -> int | None:
        chosen = settings.path_of(role)
        routes = shape.routes([chosen] if chosen else [*_KNOWN[role], *paths])
        return next((names.index(name) for name, steps in routes if not steps), None)

    columns = [column("text", *_KNOWN["full_text"]), *map(column, ROLES[1:])]
    return Header(line, names, len(columns) - columns.count(None), columns[0], len(cells))


def check_columns(names: Cells, settings: ReadSettings, source: str) -> None:
    """Every row of a table has the same fields, so a wrong option fails the file and not each row."""
    shape = Shape(names)
    chosen = [(f"--{role}-field", path) for role in ROLES if (path := settings.path_of(role))]
    for option, path in [*chosen, *(("--keep", path) for path in settings.keep)]:
        if not shape.routes([path]):
            raise InputError(f"{source} has no column {path!r}. Choose {option} from: {_listed(names)}")


def records(
    header: Header,
    rows: Iterable[tuple[int, Cells | Refusal]],
    settings: ReadSettings,
    source: str,
    is_pipe: bool = False,
) -> Iterator[tuple[int, Fields | Refusal]]:
    """The rows below a header, by column name. Empty rows, totals and repeats of the header are none."""
    check_columns(header.names, settings, source)
    if header.text_column is None:
        advice = "If it has no header, give the column's number."
        raise InputError(f"{source} has no text column. Choose --text-field from: {_listed(header.names)}. {advice}")
    width = len(header.names)
    columns = {name: number for number, name in reversed(list(enumerate(header.names))) if name}
    names = list(header.names)
    for line, cells in _below_survey_headers(names, iter(rows), is_pipe) if header.line else rows:
        if isinstance(cells, Refusal):
            yield line, cells
            continue
        row = [*cells[:width], *[""] * (width - len(cells))]
        text = row[header.text_column].strip()
        if not text and _NO_RECORD.fullmatch(" ".join(row)):
            continue
        is_repeat = text == names[header.text_column] and [cell.strip() for cell in row] == names
        if not is_repeat or width == 1 or not header.line:
            yield line, {name: row[number] for name, number in columns.items()}


def _listed(names: Cells) -> str:
    return describe(dict.fromkeys(filter(None, names)))


class Delimited(NamedTuple):
    header: Header
    separator: str
    is_padded: bool  # a space follows each separator
    is_evident: bool  # it would pass for a table whatever the file's name

    @classmethod
    def find(cls, head: str, settings: ReadSettings) -> "Delimited | None":
        """The separator is the one that gives the best header."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
        first_lines = [line[0] for line in islice(_LINE.finditer(head), _HEADER_ROWS)]
        if first_lines and _has_no_header(settings):
            return cls._without_header(first_lines, settings)
        tables = []
        for separator in _SEPARATORS:
            if header := find_header(_by_last_line(first_lines, separator), settings):
                line = first_lines[header.line - 1]
                is_padded = line.count(separator) == line.count(separator + " ") > 0
                below = next(csv.reader(first_lines[header.line :], delimiter=separator), header.names)
                # Prose has commas too, and may have a word such as "app" between two of them.
                is_known = header.roles > 1 or (header.roles == header.line == 1 and not is_padded)
                is_evident = (
                    is_known
                    and (header.text_column is not None or len(header.names) > 1)
                    and all(map(_NAME.fullmatch, header.names))
                    and len(below) >= len(header.names)
                )
                tables.append(cls(header, separator if header.width > 1 else _NO_SEPARATOR, is_padded, is_evident))
        return max(tables, key=lambda table: (table.header.rank, table.separator != _NO_SEPARATOR), default=None)

    @classmethod
    def _without_header(cls, first_lines: list[str], settings: ReadSettings) -> "Delimited":
        """The separator is one that splits nearly every row into the same number of cells."""
        for separator in "\t;|,":  # the one that prose holds least comes first
            widths = Counter(len(cells) for cells in csv.reader(first_lines, delimiter=separator) if cells)
            for width, count in widths.most_common(1):
                if width > 1 and count >= 0.8 * widths.total():
                    return cls(_numbered(width, settings), separator, False, True)
        return cls(_numbered(1, settings), _NO_SEPARATOR, False, True)

    def rows(self, lines: Iterator[tuple[int, str]], source: str) -> Iterator[tuple[int, Cells | Refusal]]:
        """After a stray quote, reading goes on from the next line, so that it does not swallow the rows below."""
        feed = _Feed(islice(lines, self.header.line, None))
        reader = csv.reader(feed, delimiter=self.separator, skipinitialspace=self.is_padded, strict=True)
        width = len(self.header.names)
        while True:
            feed.start_row()
            try:
                cells = next(reader, None)
                if cells is None:
                    return
                if len(feed.taken) > 1 and self.separator == "\t" and len(cells) != width and self._as_typed(feed):
                    raise csv.Error  # two unrelated quotes, in a file that quotes nothing
            except csv.Error:
                if not feed.back_to_first_line():
                    raise InputError(f"{source} has too many unclosed quotes from line {feed.taken[0][0]}") from None
                cells = self._as_typed(feed)
            try:
                check("".join(line for _, line in feed.taken))
                if cells is None:
                    raise Refusal("bad-row", "the row has a quote that is not closed")
                is_cut = len(cells) <= (self.header.text_column or 0) and "".join(cells).strip()
                if is_cut or (len(cells) > self.header.width and "".join(cells[width:]).strip()):
                    reason = (
                        f"the row has {len(cells)} cells and the header {width}: quote a text that holds a separator"
                    )
                    raise Refusal("bad-row", reason)
            except Refusal as refusal:
                yield feed.taken[0][0], refusal
            else:
                yield feed.taken[0][0], cells

    def _as_typed(self, feed: "_Feed") -> list[str] | None:
        """The row's first line with its quotes as plain text, if that fits. Tab-separated files often quote nothing."""
        line = feed.taken[0][1].rstrip("\r\n")
        if '\\"' in line and line.replace('\\"', "").count('"') % 2 == 0:  # as Spark and MySQL write a quote
            cells, is_plain = next(csv.reader([line], delimiter=self.separator, escapechar="\\")), True
        else:
            cells = line.split(self.separator)
            is_plain = self.separator == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
        return cells if is_plain and len(cells) == len(self.header.names) else None


def _by_last_line(lines: list[str], separator: str) -> list[Cells]:
    """For each line, the row that ends on it. A name in a header may hold a line break."""
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = split(lines, strict=True)
    rows: list[Cells] = []
    with suppress(csv.Error):  # from a stray quote on, each line stands alone
        for cells in reader:
            rows += [*[()] * (reader.line_num - len(rows) - 1), cells]
    return rows + [next(split([line])) for line in lines[len(rows) :]]


class _Feed:
    """Lines for `csv.reader`, of which those of the current row can be put back."""

    def __init__(self, lines: Iterator[tuple[int, str]]) -> None:
        self.taken: list[tuple[int, str]] = []
        self._lines = lines
        self._put_back: deque[tuple[int, str]] = deque()
        self._row_size = 0
        self._allowance = 100_000  # lines that may be read again, which keeps the time linear

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if self._row_size > MAX_MESSAGE_BYTES:
            raise StopIteration
        if self._put_back:
            numbered = self._put_back.popleft()
        else:
            numbered = next(self._lines)
            self._allowance += 3
        self.taken.append(numbered)
        self._row_size += len(numbered[1])
        return numbered[1]

    def start_row(self) -> None:
        self.taken, self._row_size = [], 0

    def back_to_first_line(self) -> bool:
        self._allowance -= len(self.taken) - 1
        self._put_back.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self._allowance >= 0
