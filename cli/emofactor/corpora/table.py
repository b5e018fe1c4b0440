"""A corpus as a table: CSV, TSV or a spreadsheet, with a header somewhere near the top."""

import csv
import datetime
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from emofactor.audio import SUFFIXES as AUDIO_SUFFIXES
from emofactor.corpora.fields import parse_channel, parse_seconds, parse_span
from emofactor.corpora.files import resolve
from emofactor.corpora.listing import Listing, with_ids
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError
from emofactor.text import check_size, label, read_text, tidy

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".list", ".lst", *SPREADSHEETS)
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
MAX_ROWS = 1_000_000
# A cell may hold line breaks, but one that goes on to name a recording has swallowed the rows after it.
SWALLOWED_ROW = re.compile(rf"\n.*({'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)


def _with_seconds(*names: str) -> tuple[str, ...]:
    return tuple(name + unit for name in names for unit in ("", "s", "sec", "secs", "seconds"))


# The first name that a table has wins.
COLUMNS = {
    "path": ("path", "filepath", "audiopath", "file", "filename", "audio", "audiofile", "wav", "recording"),
    "speaker": ("speaker", "speakerid", "spk"),
    "emotion": ("emotion", "emotionlabel", "label"),
    "language": ("language", "lang"),
    "start": _with_seconds("start", "starttime", "begin", "begintime", "onset"),
    "end": _with_seconds("end", "endtime", "stop", "stoptime"),
    "duration": _with_seconds("duration"),  # used only with a start and no end
    "channel": ("channel",),
    "split": ("split", "partition"),
}
OTHER_UNITS = re.compile(r"(start|begin|onset|end|stop)(time)?(ms|msec|milli.*|min|minutes|frames?|samples?)")


class NoHeaderError(UserError):
    """No row names a path column."""


def read(path: Path, required: Sequence[str] = ("speaker", "emotion")) -> Listing:
    header, rows = _header_and_rows(path)
    names = _names(header)
    columns = {
        field: names.index(name)
        for field, known in COLUMNS.items()
        if (name := next((n for n in known if n in names), ""))
    }
    if missing := [field for field in required if field not in columns]:
        raise UserError(
            f"{path} has no '{missing[0]}' column; its columns are: {', '.join(filter(None, map(tidy, header)))}"
        )
    if twice := [field for field, index in columns.items() if names.count(names[index]) > 1]:
        raise UserError(f"{path} has two '{twice[0]}' columns; remove or rename one")
    if "start" not in columns or "end" in columns:
        columns.pop("duration", None)
    if ("start" in columns) != ("end" in columns or "duration" in columns):
        raise UserError(f"{path} needs both a 'start' and an 'end' column, or neither")
    if "start" not in columns and (
        odd := [cell for cell, name in zip(header, names, strict=True) if OTHER_UNITS.fullmatch(name)]
    ):
        raise UserError(f"{path}: give the times of '{tidy(odd[0])}' in seconds, in columns named 'start' and 'end'")
    unused = [index for index, name in enumerate(names) if name and index not in columns.values()]
    listing = Listing(sources=[path])
    if unused:
        listing.notes.append(f"these columns of {path.name} are not used: {', '.join(tidy(header[i]) for i in unused)}")
    seen: dict[tuple, tuple[int, Utterance, list[str]]] = {}
    for number, row in rows:
        if not tidy("".join(row)) or _names(row) == names:
            continue
        try:
            if tidy("".join(row[len(header) :])):
                raise UserError("it has more cells than the header; quote cells that hold the separator")
            utterance = _utterance(
                {field: row[index] for field, index in columns.items() if index < len(row)}, path.parent
            )
        except UserError as error:
            listing.problems.append(f"{path}, row {number}: {error}")
            continue
        key = (utterance.path, utterance.start, utterance.end, utterance.channel)
        others = [label(row[index]) if index < len(row) else "" for index in unused]
        first_number, first, first_others = seen.setdefault(key, (number, utterance, others))
        if others != first_others:  # they may be times under names that we do not know
            listing.problems.append(
                f"{path}, rows {first_number} and {number}: {utterance.where} is listed twice; keep one row,"
                " or add 'start' and 'end' columns"
            )
        for field in ("speaker", "emotion", "language", "split"):
            if label(one := getattr(first, field)) != label(other := getattr(utterance, field)):
                listing.problems.append(
                    f"{path}, rows {first_number} and {number}: conflicting labels for {utterance.where}:"
                    f" {field} '{one}' and '{other}'"
                )
    listing.utterances = with_ids([utterance for _, utterance, _ in seen.values()])
    return listing


def _utterance(cells: dict[str, str], folder: Path) -> Utterance:
    if not tidy(cells.get("path", "")):
        raise UserError("it has no path")
    start, end = parse_span(cells.get("start", ""), cells.get("end", ""))
    if tidy(cells.get("duration", "")):
        end = start + parse_seconds(cells["duration"])
    return Utterance(
        id="",
        path=resolve(cells["path"], folder),
        speaker=tidy(cells.get("speaker", "")),
        emotion=label(cells.get("emotion", "")),
        language=label(cells.get("language", "")),
        start=start,
        end=end,
        channel=parse_channel(cells.get("channel", ""), first=1),
        split=label(cells.get("split", "")),
    )


def _names(row: Sequence[str]) -> list[str]:
    """'Start (s)' and 'speaker_id' as 'start' and 'speakerid'."""
    return [re.sub(r"[(\[]s(ec(onds)?)?[)\]]|[\W_]", "", label(cell)) for cell in row]


def _header(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Of the rows near the top that name a path, the one that names most columns: (that count, its index)."""
    best = (0, 0)
    for index, row in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
        named = [not set(_names(row)).isdisjoint(known) for known in COLUMNS.values()]
        if named[0] and sum(named) > best[0]:
            best = (sum(named), index)
    return best


def _header_and_rows(path: Path) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    sheets = _sheets(path) if path.suffix.lower() in SPREADSHEETS else [_separated(path)]
    (count, index), rows = max(((_header(sheet), sheet) for sheet in sheets), key=lambda found: found[0][0])
    if not count:
        raise NoHeaderError(f"{path} has no header row with a 'path' column")
    if any(sheet is not rows and _header(sheet)[0] >= min(count, 3) for sheet in sheets):
        raise UserError(f"{path} lists recordings on several sheets; put them on one")
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} has more than the limit of {MAX_ROWS:,} rows")
    return rows[index], islice(enumerate(rows, 1), index + 1, None)


def _separated(path: Path) -> list[list[str]]:
    """With the separator under which the header names most columns."""
    text = read_text(path)
    top = text[:100_000].split("\n")
    separator = max(SEPARATORS, key=lambda mark: _header(line.replace('"', "").split(mark) for line in top)[0])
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


def _sheets(path: Path) -> list[list[list[str]]]:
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


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
