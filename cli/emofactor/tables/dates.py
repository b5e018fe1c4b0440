"""Dates as people type them. Whether 03/04/2026 is in March is settled by the rest of its column, or not at all."""

import datetime
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dateutil import parser

from emofactor.util.text import label

NUMERIC = re.compile(r"(?:[^\W\d]+\.?,? )?(\d{1,4}) ?([-/. 年]) ?(\d{1,2}) ?[-/. 月] ?(\d{1,4})(?:[ ,.t_日(].*)?")
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[ t_-]?\d{4,6}z?| .*)?")
SERIAL, SERIAL_EPOCH = re.compile(r"([345]\d{4})([.,]\d+)?"), datetime.date(1899, 12, 30)  # a spreadsheet's days
FIRST_YEAR, MOST_DAYS_AHEAD = 1970, 366
FORM = "write it as YYYY-MM-DD"


def read_dates(cells: Sequence[str]) -> list[datetime.date | str]:
    """For each cell its date, or why it has none. A time of day is ignored."""
    readings = {cell: _readings(label(unicodedata.normalize("NFKC", cell))) for cell in set(cells)}
    proven = {order for found in readings.values() if len(found) == 1 for order in found}
    settled = {cell: _settled(cell.strip(), found, proven) for cell, found in readings.items()}
    return [settled[cell] for cell in cells]


def _settled(cell: str, found: dict[str, datetime.date], proven: set[str]) -> datetime.date | str:
    if not found:
        return f"'{cell}' is not a date with a day, a month and a year; {FORM}" if cell else "it has no date"
    dates = sorted({date for order, date in found.items() if order in proven} or set(found.values()))
    if len(dates) > 1:
        meanings = " or ".join(f"{date.day} {date:%B %Y}" for date in dates)
        return f"the date '{cell}' is ambiguous: it may be {meanings}; {FORM}"
    if dates[0].year < FIRST_YEAR or (dates[0] - datetime.date.today()).days > MOST_DAYS_AHEAD:
        return f"the date '{cell}' would be in the year {dates[0].year}; {FORM}"
    return dates[0]


def _readings(text: str) -> dict[str, datetime.date]:
    """By the order of day, month and year. Under '' is a date whose form leaves no doubt."""
    if serial := SERIAL.fullmatch(text):
        return {"": SERIAL_EPOCH + datetime.timedelta(int(serial[1]))}
    if compact := COMPACT.fullmatch(text):
        return _valid({"": compact.groups()})
    if not (numeric := NUMERIC.fullmatch(text)):
        return _in_words(text)
    first, mark, second, third = numeric.groups()
    if len(first) == 4 or mark == "年":
        return _valid({"": (first, second, third)})
    if mark == "." and (dotted := _valid({"": (third, second, first)})):  # where dots are used, the day is first
        return dotted
    orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
    if len(third) <= 2 and int(first) >= 20:
        orders["ymd"] = (first, second, third)
    return _valid(orders)


def _valid(orders: Mapping[str, Sequence[str]]) -> dict[str, datetime.date]:
    found = {}
    for order, (year, month, day) in orders.items():
        with suppress(ValueError):
            found[order] = datetime.date(int(year) + 2000 * (len(year) == 2), int(month), int(day))
    return found


def _in_words(text: str) -> dict[str, datetime.date]:
    """The parser fills what is missing from a default, so two defaults must give one date."""
    if not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
        return {}
    try:
        defaults = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 2)
        one, other = (parser.parse(text, default=default, ignoretz=True, dayfirst=True).date() for default in defaults)
    except (ValueError, OverflowError):
        return {}
    return {"": one} if one == other else {}
