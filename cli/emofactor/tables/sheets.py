"""The cells of a table: CSV, TSV, a spreadsheet or a JSON manifest, with a header somewhere near the top."""

import csv
import datetime
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from emofactor.audio import SUFFIXES as AUDIO_SUFFIXES
from emofactor.util.errors import UserError
from emofactor.util.text import check_size, label, read_text, tidy

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
MANIFESTS = (".json", ".jsonl", ".ndjson")
PLAIN = (".csv", ".tsv", ".txt", ".list", ".lst", ".table")
SUFFIXES = (*PLAIN, *SPREADSHEETS, *MANIFESTS)
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
MAX_ROWS = 1_000_000
SURE_HEADER_SCORE = 4  # a path and two more known columns
# A cell may hold line breaks. If a later line of it names a recording, an unclosed quote has swallowed other rows.
SWALLOWED_ROW = re.compile(rf"\n.*({'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)
NOT_SPACE = re.compile(r"\S")

Score = Callable[[list[str]], int]  # how much a row looks like the header; 0 if it cannot be one


class NoHeaderError(UserError):
    """No row names a path column."""


@dataclass
class Sheet:
    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # by their number in the file; none is empty, or shorter than the header

    def column(self, index: int) -> list[str]:
        """The cells of a column that are not empty."""
        cells = (row[index].strip() for row in self.rows.values())
        return [cell for cell in cells if cell]

    def listed(self) -> str:
        """The headings, for a message."""
        return ", ".join(filter(None, self.header))


class _Header(NamedTuple):
    score: int
    row: int  # from 0


def read(path: Path, score: Score, tell: Callable[[str], object]) -> Sheet:
    """Read the sheet that has the best header. `tell` receives notes, such as an unusual encoding."""
    first_number = 1
    if path.suffix.lower() in SPREADSHEETS:
        sheets = _workbook(path)
    elif path.suffix.lower() in MANIFESTS:
        sheets = [_manifest(path, read_text(path, tell))]
        first_number = 0  # the header is not in the file, and the first entry is number 1
    else:
        sheets = [_separated(path, read_text(path, tell), score)]

    headers = [_best_header(sheet, score) for sheet in sheets]
    best = max(headers, key=lambda header: header.score)
    if not best.score:
        raise NoHeaderError(f"{path} has no header row with a 'path' column")
    if sum(header.score >= min(best.score, SURE_HEADER_SCORE) for header in headers) > 1:
        raise UserError(f"{path} lists recordings on several sheets; put them on one")
    rows = sheets[headers.index(best)]
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} has more than the limit of {MAX_ROWS:,} rows")

    header = [tidy(cell) for cell in rows[best.row]]
    skipped = ("", _squeezed(header))  # tables that are pasted together repeat the header
    body = {
        number: row + [""] * (len(header) - len(row))
        for number, row in islice(enumerate(rows, first_number), best.row + 1, None)
        if _squeezed(row) not in skipped
    }
    return Sheet(path, header, body)


def _squeezed(row: list[str]) -> str:
    return label("".join(row)).replace(" ", "")


def _best_header(rows: Iterable[list[str]], score: Score) -> _Header:
    """The row near the top that looks most like a header."""
    scores = [score(row) for row in islice(rows, HEADER_WITHIN_ROWS)] or [0]
    return _Header(score=max(scores), row=scores.index(max(scores)))


def _separated(path: Path, text: str, score: Score) -> list[list[str]]:
    """Split text into cells, with the separator that gives the best header."""
    top = text[:100_000].replace('"', "").split("\n")

    def header_score(separator: str) -> int:
        return _best_header((line.split(separator) for line in top), score).score

    separator = max(SEPARATORS, key=header_score)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice(reader, MAX_ROWS + 1))
    except csv.Error as error:
        raise UserError(
            f"{path}, line {reader.line_num}: a quotation mark is never closed, or a cell is huge"
        ) from error
    for number, row in enumerate(rows, 1):
        if any("\n" in cell and SWALLOWED_ROW.search(cell) for cell in row):
            raise UserError(f"{path}, row {number}: a quotation mark is never closed")
    return rows


def _workbook(path: Path) -> list[list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path)
    try:
        book = CalamineWorkbook.from_path(str(path))
        sheets = [
            book.get_sheet_by_name(name).to_python(skip_empty_area=False, nrows=MAX_ROWS + 1)
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise UserError(f"{path} is not a readable spreadsheet ({error})") from error
    return [[[_cell_text(cell) for cell in row] for row in sheet] for sheet in sheets]


def _manifest(path: Path, text: str) -> list[list[str]]:
    """NeMo's one object a line, SpeechBrain's object of objects by id, or a list of objects."""
    try:
        entries: list[Any] = list(islice(_json_values(text), MAX_ROWS + 1))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not readable JSON: {error}") from error
    match entries:
        case [list() as listed]:
            entries = listed
        case [dict() as by_id] if all(isinstance(entry, dict) for entry in by_id.values()):
            entries = [{"id": key} | entry for key, entry in by_id.items()]
    records = []
    for number, entry in enumerate(entries, 1):
        match entry:
            case {"wav": {"file": file, **span}}:  # SpeechBrain's segments
                samples = {f"{key}_samples": span.get(key) for key in ("start", "stop")}
                records.append({**entry, "wav": file, **samples})
            case dict():
                records.append(entry)
            case _:
                raise UserError(f"{path}, entry {number}: it is not an object with a 'path'")
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = [[_cell_text(record.get(key)) for key in header] for record in records]
    return [list(map(_cell_text, header)), *rows]


def _json_values(text: str) -> Iterator[object]:
    """Each JSON value of a text that may hold several."""
    decoder = json.JSONDecoder()
    position = 0
    while start := NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield value


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    elif isinstance(cell, list | dict):
        cell = json.dumps(cell, ensure_ascii=False)
    elif cell is None:
        return ""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return text.encode(errors="replace").decode()  # JSON can hold a lone surrogate, which UTF-8 cannot
