"""Times and channels as people write them."""

import re
import unicodedata

from emofactor.util.errors import UserError
from emofactor.util.text import label, number

SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}
NO_VALUE = ("", "nat", "nan", "na", "n/a", "null", "-")  # how pandas, R and people write an empty cell
CLOCK = re.compile(r"(?:([0-9]{1,3}) days?,? ?)?(.*?) ?(s|secs?|seconds?|ms|msec)?")
ISO_DURATION = re.compile(r"p(?:([0-9]{1,3})d)?t(?:([0-9]{1,6})h)?(?:([0-9]{1,6})m)?(?:([0-9.,]+)s)?")
DAY_SECONDS = 86400
ISO_SECONDS = (DAY_SECONDS, 3600, 60, 1)  # in each of its groups


def parse_seconds(text: str, per_second: float = 1) -> float:
    """A number in the column's unit, m:ss, h:mm:ss, or a time as pandas writes it: '0 days 00:00:01.500'."""
    written = label(unicodedata.normalize("NFKC", text))  # Japanese keyboards give full-width digits
    try:
        iso = ISO_DURATION.fullmatch(written)
        if iso and any(iso.groups()):
            return sum(number(part or "0") * unit for part, unit in zip(iso.groups(), ISO_SECONDS, strict=True))
        days, clock, unit = CLOCK.fullmatch(written).groups()  # type: ignore[union-attr]
        if days and not clock:
            clock = "0"
        parts = [number(part) for part in clock.split(":")]
    except ValueError:
        parts = []
    if not 1 <= len(parts) <= 3 or min(parts) < 0 or any(part >= 60 for part in parts[1:]):
        raise UserError(f"'{text}' is not a time; write seconds (12.5) or h:mm:ss")
    if unit or days or len(parts) > 1:  # the cell's own unit overrides the column's
        per_second = 1000 if unit in ("ms", "msec") else 1
    amount = sum(part * 60**power for power, part in enumerate(reversed(parts)))
    return int(days or 0) * DAY_SECONDS + amount / per_second


def parse_span(start_text: str, end_text: str) -> tuple[float, float | None]:
    return checked_span(parse_seconds(start_text), parse_seconds(end_text) if end_text else None)


def checked_span(start: float, end: float | None) -> tuple[float, float | None]:
    if end is not None and end <= start:
        raise UserError(f"it ends at {end:g} s, not after its start at {start:g} s")
    return start, end


def parse_channel(text: str, first: int) -> int | None:
    """The index from 0 of a side, or of a channel counted from `first`."""
    name = label(text)
    if not name:
        return None
    if name in SIDES:
        return SIDES[name]
    match = re.fullmatch(r"([0-9]{1,3})([.,]0*)?", name)
    if not match or int(match[1]) < first:
        raise UserError(f"'{text}' is not a channel; write left, right, or a number from {first}")
    return int(match[1]) - first
