"""Times and channels as people write them."""

import re

from emofactor.errors import UserError
from emofactor.text import label, number

SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}


def parse_seconds(text: str) -> float:
    """Seconds, m:ss or h:mm:ss."""
    try:
        parts = [number(part) for part in re.sub(r"\s*s(ec)?$", "", label(text)).split(":")]
    except ValueError:
        parts = []
    if not 1 <= len(parts) <= 3 or min(parts) < 0 or any(part >= 60 for part in parts[1:]):
        raise UserError(f"'{text}' is not a time; write seconds (12.5) or h:mm:ss")
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def parse_span(start_text: str, end_text: str) -> tuple[float, float | None]:
    start = parse_seconds(start_text) if start_text.strip() else 0.0
    end = parse_seconds(end_text) if end_text.strip() else None
    if end is not None and end <= start:
        raise UserError(f"it ends at {end:g} s, not after its start at {start:g} s")
    return start, end


def parse_channel(text: str, first: int) -> int | None:
    """The index from 0 of a side, or of a channel counted from `first`."""
    if not (name := label(text)):
        return None
    if name in SIDES:
        return SIDES[name]
    if not (match := re.fullmatch(r"([0-9]{1,3})([.,]0*)?", name)) or int(match[1]) < first:
        raise UserError(f"'{text}' is not a channel; write left, right, or a number from {first}")
    return int(match[1]) - first
