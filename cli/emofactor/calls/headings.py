"""Find the columns of a table of calls, which may be a telephone system's own log."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from emofactor.tables import columns, sheets
from emofactor.util.errors import UserError
from emofactor.util.text import tidy

REQUIRED = ("path", "client", "date")
# Our name -> patterns for its heading, as `columns.plain` writes it. The first pattern that matches a column wins.
HEADINGS = {
    "path": [*columns.NAMES["path"], "recording(file|filename|path)"],
    "client": ["client", "client(id|name)", "(customer|patient)(id|name)?"],
    "date": ["date", "calldate|dateofcall|datetime|timestamp"],
    "channel": ["channel", "clients?channel"],
    "profile": ["profile"],
    "disposition": ["disposition"],
}
CALLER_HEADINGS = ("src", "cnum", "clid")
CALLED_HEADING = "dst"
LINE_NAME = re.compile(r"\s*[A-Za-z]\w{2,}/\S")  # Asterisk's channel, such as PJSIP/trunk-0000002a

Renaming = Mapping[str, str]  # our name -> the table's heading; an empty one says that there is no such column


def read(path: Path, renaming: Renaming, tell: Callable[[str], object]) -> tuple[sheets.Sheet, dict[str, int]]:
    """The table, and the column of each of our names that it has."""
    patterns = HEADINGS | {name: [re.escape(columns.plain(heading))] for name, heading in renaming.items()}
    patterns = {name: own for name, own in patterns.items() if renaming.get(name) != ""}
    try:
        sheet = sheets.read(path, lambda row: _header_score(row, patterns), tell)
    except sheets.NoHeaderError as error:
        raise UserError(f"{error}; name the column of recordings with --column path=HEADING") from error
    index = {name: _named(sheet, name, heading) for name, heading in renaming.items() if heading}
    for name in patterns:
        if name not in index and (found := _recognised(sheet, name, taken=set(index.values()))) is not None:
            index[name] = found
    for name in REQUIRED:
        if name not in index:
            is_log = name == "client" and CALLER_HEADINGS[0] in map(columns.plain, sheet.header)
            remedy = f"Name it with --column {name}={CALLER_HEADINGS[0] if is_log else 'HEADING'}"
            raise UserError(f"{path} has no '{name}' column; its columns are: {sheet.listed()}. {remedy}")
    return sheet, index


def _header_score(row: list[str], patterns: dict[str, list[str]]) -> int:
    """Count the known columns that a row names, the path twice. One column alone, but for the path, is no header."""
    headings = [columns.plain(cell) for cell in row if 0 < len(cell) < 200]
    found = [name for name, own in patterns.items() if any(map(re.compile("|".join(own)).fullmatch, headings))]
    score = len(found) + ("path" in found)
    return score if score > 1 else 0


def _named(sheet: sheets.Sheet, name: str, heading: str) -> int:
    """An exact spelling wins over one that differs in case or punctuation."""
    for spelling in (tidy, columns.plain):
        found = [column for column, own in enumerate(sheet.header) if own and spelling(own) == spelling(heading)]
        if len(found) > 1:
            raise UserError(f"{sheet.path} has two '{heading}' columns; remove or rename one")
        if found:
            return found[0]
    raise UserError(
        f"{sheet.path} has no column '{heading}'; its columns are: {sheet.listed()}."
        f" Give --column {name}=HEADING anew; the work directory remembers it"
    )


def _recognised(sheet: sheets.Sheet, name: str, taken: set[int]) -> int | None:
    headings = {column: columns.plain(heading) for column, heading in enumerate(sheet.header) if column not in taken}
    for pattern in HEADINGS[name]:
        found = [column for column, heading in headings.items() if re.fullmatch(pattern, heading)]
        if name == "channel":
            found = [column for column in found if not _names_lines(sheet.column(column))]
        if len(found) > 1:
            raise UserError(f"{sheet.path} has two '{name}' columns; remove or rename one")
        if found:
            return found[0]
    return None


def is_asterisk_log(sheet: sheets.Sheet) -> bool:
    plain = list(map(columns.plain, sheet.header))
    return CALLED_HEADING in plain and "channel" in plain and _names_lines(sheet.column(plain.index("channel")))


def _names_lines(cells: list[str]) -> bool:
    return 2 * sum(bool(LINE_NAME.match(cell)) for cell in cells) > len(cells)
