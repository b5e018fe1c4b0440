"""The sentences of the page that hold for every week."""

from collections import Counter
from typing import Any

from emofactor.calls import store

NO_CLIENT = "(no client)"
FEW_CLIENTS = 5
NAMED_ROWS = 3

Row = dict[str, Any]  # the fields of a call and of its result


def unusable_rows(rows: list[Row]) -> list[str]:
    count = sum(row["failed"] for row in rows)
    if not count:
        return []
    return [f"{_counted(count, 'row')} of the table could not be used. {store.CALLS} says why."]


def later_calls(rows: list[Row], week: str) -> list[str]:
    """Calls that did not move the latest week are not hidden either."""
    later = [row for row in rows if row["date"] > week and not row["failed"]]
    if not later:
        return []
    named = "; ".join(f"{row['client'] or NO_CLIENT}, {row['date']} (row {row['row']})" for row in later[:NAMED_ROWS])
    more = "; and others" if later[NAMED_ROWS:] else ""
    return [
        f"Check the date of {_counted(len(later), 'call')}, in the future or long after the rest: {named}{more}."
        " Choose a later week to listen."
    ]


def basis(rows: list[Row], models: Counter[str], source: dict[str, Any]) -> list[str]:
    """What the figures come from."""
    sentences = [f"{_counted(len(rows), 'call')} in all, {len(rows) - models.total():,} without a figure."]
    for model, count in models.most_common():
        maker = f"The model {model}" if model else "The model of an earlier release"
        sentences.append(f"{maker} made {_counted(count, 'figure')}.")
    if source.get("calls"):
        known = f"{_counted(source['calls'], 'call')} of {_counted(source['clients'], 'client')}"
        sentences.append(f"How this service usually sounds was estimated from {known}.")
        if source["clients"] < FEW_CLIENTS:
            sentences.append("With so few clients, all figures may be too high or too low together.")
    return sentences


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
