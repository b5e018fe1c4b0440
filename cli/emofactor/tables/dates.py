"""Read dates as people type them. Only other dates of the column can tell whether 03/04/2026 is in March."""

import datetime
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dateutil import parser

from emofactor.util.text import label

NUMERIC = re.compile(r"(?:[^\W\d]+\.?,? )?(\d{1,4}) ?([-/. 年]) ?(\d{1,2}) ?[-/. 月] ?(\d{1,4})(?:[ ,.t_日(].*)?")
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[ t_-]?\d{4,6}z?| .*)?")
SERIAL = re.compile(r"([345]\d{4})([.,]\d+)?")  # a spreadsheet's count of days since SERIAL_EPOCH
UNIX_TIME = re.compile(r"([12]\d{9})(?:\d{3}|\.\d+)?")  # seconds, or milliseconds
DOTTED = re.compile(r"\d ?\. ?\d{1,2} ?\. ?\d")
SERIAL_EPOCH = datetime.date(1899, 12, 30)
FIRST_YEAR = 1970
MOST_DAYS_AHEAD = 366
FORM = "write it as YYYY-MM-DD"


def read_dates(cells: Sequence[str]) -> list[datetime.date | str]:
    """For each cell its date, or why it has none. A time of day is ignored."""
    readings = {cell: _readings(label(unicodedata.normalize("NFKC", cell))) for cell in set(cells)}
    # A cell with one reading, such as 25/03/2026, proves that the column uses that order.
    proven = {order for found in readings.values() if len(found) == 1 for order in found}
    settled = {cell: _settled(cell.strip(), found, proven) for cell, found in readings.items()}
    return [settled[cell] for cell in cells]


def _settled(cell: str, readings: dict[str, datetime.date], proven: set[str]) -> datetime.date | str:
    """Choose one of a cell's readings, or say why none can be chosen."""
    if not cell and not readings:
        return "it has no date"
    if not readings:
        return f"'{cell}' is not a date with a day, a month and a year; {FORM}"
    in_proven_order = {date for order, date in readings.items() if order in proven}
    if not in_proven_order and "dmy" in readings and DOTTED.search(unicodedata.normalize("NFKC", cell)):
        in_proven_order = {readings["dmy"]}  # countries that write dots put the day first
    dates = sorted(in_proven_order or set(readings.values()))
    if len(dates) > 1:
        meanings = " or ".join(f"{date.day} {date:%B %Y}" for date in dates)
        return f"the date '{cell}' is ambiguous: it may be {meanings}; {FORM}"
    (date,) = dates
    if date.year < FIRST_YEAR or (date - datetime.date.today()).days > MOST_DAYS_AHEAD:
        return f"the date '{cell}' would be in the year {date.year}; {FORM}"
    return date


def _readings(text: str) -> dict[str, datetime.date]:
    """Each date that the text can mean, by its order, such as 'dmy'. The order is '' if the form leaves no doubt."""
    if serial := SERIAL.fullmatch(text):
        return {"": SERIAL_EPOCH + datetime.timedelta(int(serial[1]))}
    if unix := UNIX_TIME.fullmatch(text):
        return {"": datetime.date.fromtimestamp(int(unix[1]))}  # in this machine's time zone
    if compact := COMPACT.fullmatch(text):
        return _valid({"": compact.groups()})
    numeric = NUMERIC.fullmatch(text)
    if not numeric:
        return _in_words(text)
    first, mark, second, third = numeric.groups()
    if len(first) == 4 or mark == "年":
        return _valid({"": (first, second, third)})
    orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
    if len(third) <= 2 and int(first) >= 20 and not (mark == "." and "dmy" in _valid(orders)):
        orders["ymd"] = (first, second, third)
    return _valid(orders)


def _valid(orders: Mapping[str, Sequence[str]]) -> dict[str, datetime.date]:
    """Keep each (year, month, day) that is in the calendar."""
    found = {}
    for order, (year, month, day) in orders.items():
        century = 2000 if len(year) == 2 else 0
        with suppress(ValueError):
            found[order] = datetime.date(century + int(year), int(month), int(day))
    return found


def _in_words(text: str) -> dict[str, datetime.date]:
    """Read a date with a month's name. The parser fills gaps from a default, so a whole date is the same with any."""
    if not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
        return {}
    try:
        defaults = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 2)
        text = text.upper()  # the parser knows a time zone's name only in capitals
        one, other = (parser.parse(text, default=default, ignoretz=True, dayfirst=True).date() for default in defaults)
    except (ValueError, OverflowError):
        return {}
    return {"": one} if one == other else {}
