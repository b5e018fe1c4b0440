"""The table of calls. A row that cannot be used keeps its place, with the reason."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emofactor.data.fields import NO_VALUE, parse_channel
from emofactor.data.files import resolve
from emofactor.tables import columns, sheets
from emofactor.tables.dates import read_dates
from emofactor.tables.names import Finder
from emofactor.util.errors import UserError
from emofactor.util.text import label, tidy

REQUIRED = ("path", "client", "date")
HEADINGS = {
    "path": columns.NAMES["path"],
    "client": ["client", "client(id|name)", "(customer|patient)(id|name)?"],
    "date": ["date", "calldate|dateofcall|datetime|timestamp"],
    "channel": ["channel", "clients?channel"],
    "profile": ["profile"],
}


RIGHT = "right"
FALSE_ALARM = "false alarm"
NOT_THE_CLIENT = "not the client"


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


def identity(client: str) -> str:
    """Names that differ only in case or spacing are one client."""
    return tidy(client).casefold()


def read_calls(path: Path, tell: Callable[[str], object]) -> tuple[list[str], list[Call]]:
    """Return the table's headings and its calls. `tell` receives notes, such as an unusual encoding."""
    if not path.is_file():
        raise UserError(f"{path}: no such file; --corpus is a table with the columns {', '.join(REQUIRED)}")
    sheet = sheets.read(path, lambda row: columns.header_score(row, {}), tell)
    index = _columns(sheet)
    finder = Finder(path)
    width = len(sheet.header)
    dates = read_dates([row[index["date"]] for row in sheet.rows.values()])
    calls = []
    spellings: dict[str, str] = {}  # a client's name is shown as its first row writes it
    for (number, row), date in zip(sheet.rows.items(), dates, strict=True):
        cells = dict.fromkeys(HEADINGS, "") | {name: row[column] for name, column in index.items()}
        client = spellings.setdefault(identity(cells["client"]), tidy(cells["client"]))
        call = Call(row=number, cells=row[:width], written=cells["path"], client=client)
        calls.append(call)
        try:
            if tidy("".join(row[width:])):
                raise UserError("it has more cells than the header; quote cells that hold the separator")
            if isinstance(date, str):
                raise UserError(date)
            call.date = date.isoformat()
            if missing := [name for name in REQUIRED if not tidy(cells[name])]:
                raise UserError(f"it has no {missing[0]}")
            call.path = finder.find(cells["path"])
            if label(cells["channel"]) not in NO_VALUE:
                call.channel = (parse_channel(cells["channel"], first=1) or 0) + 1
            if label(cells["profile"]) not in NO_VALUE:
                call.profile = resolve(cells["profile"], finder.home)
        except UserError as error:
            call.error = str(error)
    if not calls:
        raise UserError(f"{path} lists no calls")
    return sheet.header, calls


def _columns(sheet: sheets.Sheet) -> dict[str, int]:
    """Our name -> its column."""
    names = [columns.plain(heading) for heading in sheet.header]
    index = {}
    for name, patterns in HEADINGS.items():
        matches = ([i for i, own in enumerate(names) if re.fullmatch(pattern, own)] for pattern in patterns)
        found = next(filter(None, matches), [])  # the columns of the first pattern that has any
        if len(found) > 1:
            raise UserError(f"{sheet.path} has two '{name}' columns; remove or rename one")
        if found:
            index[name] = found[0]
        elif name in REQUIRED:
            raise UserError(f"{sheet.path} has no '{name}' column; its columns are: {sheet.listed()}")
    return index
