"""Rows that share a recording. They are one call, or the calls of two clients, or a mistake."""

from collections import defaultdict

from emofactor.calls.identity import ANONYMOUS
from emofactor.calls.listing import Call


def settle(calls: list[Call]) -> None:
    """Name the anonymous clients, refuse one channel under two clients, and let one row stand for each call."""
    first_rows: dict[str, int] = {}
    by_side = defaultdict(list)
    for call in calls:
        if call.anonymous:
            row = first_rows.setdefault(call.digest, call.row) if call.digest else call.row
            call.client = f"{ANONYMOUS} (row {row})"
        if call.digest:
            call.error = ""
            call.repeats = None
            by_side[call.digest, call.channel].append(call)
    for (_, channel), rows in by_side.items():
        if channel and len({call.client for call in rows}) > 1:
            _refuse(rows)
        elif len(rows) > 1:
            _join(rows)


def _refuse(rows: list[Call]) -> None:
    """The message names a row and no client, who may be forgotten later."""
    first = rows[0]
    second = next(call for call in rows if call.client != first.client)
    for call in rows:
        other = second if call.client == first.client else first
        call.error = f"row {other.row} gives the same recording and channel to another client; correct one of the two"


def _join(rows: list[Call]) -> None:
    """A log has a row for each phone that rang. One that rang in vain may have done so before midnight."""
    of_date: dict[tuple[str, str], int] = {}
    of_client: dict[str, int] = {}
    for call in sorted(rows, key=lambda call: not call.answered):
        row = of_client.setdefault(call.client, call.row)
        row = of_date.setdefault((call.client, call.date), call.row if call.answered else row)
        if row != call.row:
            call.repeats = row
