"""The table of calls. A row that cannot be used keeps its place, with the reason."""

import datetime
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emofactor.calls import headings
from emofactor.calls.file_names import NamePattern
from emofactor.calls.identity import NOBODY, identities
from emofactor.data.fields import NO_VALUE, parse_channel
from emofactor.data.files import resolve
from emofactor.tables import columns, sheets
from emofactor.tables.dates import read_dates
from emofactor.tables.names import Finder
from emofactor.util.errors import UserError
from emofactor.util.text import label, tidy

RIGHT = "right"
FALSE_ALARM = "false alarm"
NOT_THE_CLIENT = "not the client"

EMPTY = (*NO_VALUE, "\\n")  # MySQL writes \N
UNANSWERED = ("noanswer", "busy", "failed", "congestion", "cancel", "missed", "unanswered")
NOT_RECORDED = "the call has no recording"
NOT_ANSWERED = "the call was not answered"
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+e\+\d+")
# FreePBX begins a recording's name with the kind of call.
OUTBOUND = re.compile(r"out-.*-\d{8}-\d{6}-")
INBOUND = re.compile(r"(in|rg|q|exten|external)-.*-\d{8}-\d{6}-")
EARLIEST_ZONE = datetime.timezone(datetime.timedelta(hours=14))  # the table may be from another time zone


@dataclass
class Call:
    row: int
    cells: list[str]
    written: str  # its path, as in the table
    client: str
    date: str = ""  # ISO
    path: str = ""
    channel: int | None = None  # the client's, from 1
    profile: str = ""
    error: str = ""
    digest: str = ""  # of its file
    marks: list[dict[str, Any]] = field(default_factory=list)  # the listener's: start, end, mark, emotion, distress
    anonymous: bool = False  # the number was withheld, so the client has this call only
    likely_channel: int | None = None  # the client's, if the file has two: Asterisk records the caller on the left
    answered: bool = True
    unrecorded: str = ""  # why there is nothing to score, which is no error
    repeats: int | None = None  # another row of the same call, which stands for it

    @property
    def is_counted(self) -> bool:
        """Whether the row is a call of its own."""
        return not self.unrecorded and self.repeats is None


def read_calls(
    path: Path, tell: Callable[[str], object], renaming: headings.Renaming | None = None
) -> tuple[list[str], list[Call]]:
    """Return the table's headings and its calls. `tell` receives notes, such as an unusual encoding."""
    if not path.is_file():
        raise UserError(f"{path}: no such file; --corpus is a folder, or a table with the columns path, client, date")
    sheet, index = headings.read(path, renaming or {}, tell)
    if not sheet.rows:
        raise UserError(f"{path} lists no calls")
    finder = Finder(path)
    calls = _calls(sheet, index, finder.find, finder.home)
    if all(call.unrecorded for call in calls):
        raise UserError(f"{path} names no recording in its column '{sheet.header[index['path']]}'")
    return sheet.header, calls


def calls_of_files(
    folder: Path, names: list[str], pattern: NamePattern, deleted: list[dict[str, str]]
) -> tuple[list[str], list[Call]]:
    """The same for a folder. `deleted` holds the cells of recordings that it had earlier."""
    header = ["path", *pattern.fields]
    rows = {cells["path"]: [cells.get(name, "") for name in header] for cells in deleted}
    errors = {}
    for name in names:
        try:
            rows[name] = [name, *pattern.cells(name)]
        except UserError as error:
            rows[name] = [name, *("" for _ in pattern.fields)]
            errors[name] = f"{name}: {error}"
    if not rows:
        raise UserError(f"{folder} holds no recordings")
    if names and len(errors) == len(names):
        raise UserError(f"no recording in {folder} gives a client and a date. The first is {errors[names[0]]}")
    sheet = sheets.Sheet(folder, header, dict(enumerate(sorted(rows.values()), 2)))  # as calls.csv numbers them
    index = {name: column for column, name in enumerate(header)}
    calls = _calls(sheet, index, lambda name, date: os.path.join(folder, name), folder)
    for call in calls:
        call.error = errors.get(call.written, call.error)
    return header, calls


def _calls(
    sheet: sheets.Sheet, index: dict[str, int], find: Callable[[str, datetime.date], str], home: Path
) -> list[Call]:
    width = len(sheet.header)
    dates = read_dates([row[index["date"]] for row in sheet.rows.values()])
    today = datetime.datetime.now(EARLIEST_ZONE).date()
    name_columns = _client_columns(sheet, index)
    names = [_name(row[column]) for row, column in zip(sheet.rows.values(), name_columns, strict=True)]
    identity = identities(names)
    sides = _sides(sheet)
    is_log = "disposition" in index  # there, a withheld number is an empty cell
    spellings: dict[str, str] = {}  # a client's name is shown as its first row writes it
    calls = []
    for (number, row), name, name_column, date in zip(sheet.rows.items(), names, name_columns, dates, strict=True):
        cells = dict.fromkeys(headings.HEADINGS, "") | {ours: row[column] for ours, column in index.items()}
        call = Call(row=number, cells=row[:width], written=cells["path"], client=name)
        calls.append(call)
        call.anonymous = identity[name] == NOBODY and (bool(name) or is_log)
        if identity[name] != NOBODY:
            call.client = spellings.setdefault(identity[name], name)
        call.likely_channel = sides.get(name_column)
        call.answered = columns.plain(cells["disposition"]) not in UNANSWERED
        try:
            if tidy("".join(row[width:])):
                raise UserError("it has more cells than the header; quote cells that hold the separator")
            if label(call.written) in EMPTY:
                call.unrecorded = NOT_RECORDED if call.answered else NOT_ANSWERED
                continue
            if isinstance(date, str):
                raise UserError(date)
            if date > today:
                raise UserError(f"its date, {date.day} {date:%B %Y}, is in the future")
            call.date = date.isoformat()
            _check_client(call)
            call.path = find(call.written, date)
            call.channel = _channel(cells["channel"])
            if label(cells["profile"]) not in EMPTY:
                call.profile = resolve(cells["profile"], home)
        except UserError as error:
            call.error = str(error)
    return calls


def _client_columns(sheet: sheets.Sheet, index: dict[str, int]) -> list[int]:
    """For each row. In a FreePBX log, the client is an inbound call's caller, and the number that an outbound calls."""
    plain = list(map(columns.plain, sheet.header))
    chosen = index["client"]
    caller = headings.CALLER_HEADINGS[0]
    other_way = None
    if plain[chosen] in headings.CALLER_HEADINGS and headings.CALLED_HEADING in plain:
        other_way, other = OUTBOUND, plain.index(headings.CALLED_HEADING)
    elif plain[chosen] == headings.CALLED_HEADING and caller in plain:
        other_way, other = INBOUND, plain.index(caller)
    files = (os.path.basename(row[index["path"]]) for row in sheet.rows.values())
    return [other if other_way and other_way.match(file) else chosen for file in files]


def _sides(sheet: sheets.Sheet) -> dict[int, int]:
    """In Asterisk's log, the channel of the party whom a column names."""
    if not headings.is_asterisk_log(sheet):
        return {}
    plain = list(map(columns.plain, sheet.header))
    sides = {column: 1 for column, heading in enumerate(plain) if heading in headings.CALLER_HEADINGS}
    if headings.CALLER_HEADINGS[0] not in plain and "client" in plain:  # it was renamed
        sides[plain.index("client")] = 1
    return sides | {plain.index(headings.CALLED_HEADING): 2}


def _name(cell: str) -> str:
    return "" if tidy(cell) in ("NULL", "\\N") else tidy(cell)


def _check_client(call: Call) -> None:
    if not call.client and not call.anonymous:
        raise UserError("it has no client")
    if ROUNDED_NUMBER.fullmatch(call.client.lower()):
        raise UserError(f"a spreadsheet has rounded its client to {call.client}; export the column as text")


def _channel(cell: str) -> int | None:
    if label(cell) in EMPTY:
        return None
    try:
        return (parse_channel(cell, first=1) or 0) + 1
    except UserError as error:
        raise UserError(f"{error}. If the column means something else, give --column channel=") from error
