"""Stage 3: report.html. It holds one line for each client, and loads a client's calls when they are opened."""

import datetime
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2

from emofactor.calls import excerpts, store
from emofactor.calls.excerpts import Excerpt
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import natural
from emofactor.util.workers import Workers

WEEK_DAYS = 7
TREND_DAYS = 26 * WEEK_DAYS
TREND_CALLS = 60
FEW_CLIENTS = 5
# What the page shows of a call.
CALL_FIELDS = (
    "date",
    "written",
    "distress",
    "change",
    "speech_seconds",
    "error",
    "found",
    "seconds",
    "timeline",
    "moments",
)

Row = dict[str, Any]  # the fields of a call and of its result


def write(work: WorkDir, workers: Workers, week: str | None = None) -> list[Row]:
    """`week` is the ISO date on which the week to show ends."""
    scores = store.load(work, store.SCORES, stage=2)
    rows: list[Row] = scores["calls"]
    cuts = [(moment, _excerpt(row, moment)) for row in rows for moment in row["moments"]]
    playable = excerpts.update(work.root, [excerpt for _, excerpt in cuts], workers)
    for moment, excerpt in cuts:
        moment["excerpt"] = excerpt.name if excerpt.name in playable else ""

    latest = week or max((row["date"] for row in rows), default="")
    by_client = defaultdict(list)
    for row in sorted(rows, key=lambda row: (not row["date"], row["date"])):  # calls without a date come last
        row["age"] = _days(latest) - _days(row["date"]) if row["date"] else 0
        by_client[row["client"]].append(row)
    _write_calls(work.root / store.CLIENT_PAGES, by_client)

    clients = sorted((_summary(name, own) for name, own in by_client.items()), key=_concern)
    days = max((age for client in clients for age, _ in client["trend"]), default=0)
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("page.html").render(
        data={"clients": clients, "days": days or 1},
        period=_period(latest, rows),
        baseline=_source(scores.get("source")),
    )
    work.write(store.PAGE, page)
    return rows


def _excerpt(row: Row, moment: Row) -> Excerpt:
    channel = 0 if moment["mix"] else moment["channel"]
    return Excerpt(path=row["path"], digest=row["digest"], channel=channel, start=moment["start"], end=moment["end"])


def _days(date: str) -> int:
    return datetime.date.fromisoformat(date).toordinal()


def _write_calls(folder: Path, by_client: dict[str, list[Row]]) -> None:
    """Write a script of each client's calls, if it has changed. Delete those of clients who are gone."""
    stale = set(folder.glob("*.js"))
    for name, own in by_client.items():
        calls = [{field: row[field] for field in CALL_FIELDS} for row in reversed(own)]
        content = f'showCalls("{fingerprint(name)}", {json.dumps(calls, separators=(",", ":"))});\n'.encode()
        path = folder / f"{fingerprint(name)}.js"
        if path not in stale or path.read_bytes() != content:
            write_bytes(path, content, durable=False)
        stale.discard(path)
    for path in stale:
        path.unlink()


def _summary(name: str, calls: list[Row]) -> Row:
    """A client's line on the page. `calls` are in the order of their dates."""
    week = [row for row in calls if 0 <= row["age"] < WEEK_DAYS]
    scored = [row for row in week if row["moments"]]
    unscored = [row for row in week if not row["moments"]]
    top = None
    if scored:
        worst = max(scored, key=lambda row: row["distress"])
        top = {field: worst[field] for field in ("date", "distress", "change")}
        top["moment"] = worst["moments"][0]
        note = f"Call of {worst['date']}"
        if len(scored) > 1:
            note += f", the highest of {len(scored)}"
        if unscored:
            note += f"; {len(unscored)} more without a figure"
    elif week:
        note = f"No figure this week: {unscored[-1]['error']}"
    else:
        note = f"No call this week. The last was on {calls[-1]['date']}."
    recent = [row for row in calls if row["moments"] and 0 <= row["age"] <= TREND_DAYS][-TREND_CALLS:]
    return {
        "id": fingerprint(name),
        "name": name or "(no client)",
        "calls": len(calls),
        "this_week": bool(week),
        "note": note,
        "top": top,
        "trend": [[row["age"], round(row["distress"], 2)] for row in recent],
    }


def _concern(client: Row) -> tuple:
    """A sort key: the most distressed first, then those without a figure, then those without a call this week."""
    distress = client["top"]["distress"] if client["top"] else -1
    return -distress, not client["this_week"], natural(client["name"])


def _period(latest: str, rows: list[Row]) -> str:
    counts = f"{len(rows):,} calls in all, {sum(not row['moments'] for row in rows):,} without a figure."
    if not latest:
        return counts
    return f"The latest week is {datetime.date.fromordinal(_days(latest) - WEEK_DAYS + 1)} to {latest}. {counts}"


def _source(known: Row | None) -> str:
    if not known or not known["calls"]:
        return "These figures were made earlier, by another model or release."
    text = (
        f"How this service usually sounds was estimated from {known['calls']:,} calls of {known['clients']:,} clients."
    )
    if known["clients"] < FEW_CLIENTS:
        text += " With so few clients, all figures may be too high or too low together."
    return text
