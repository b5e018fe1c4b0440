"""Stage 3: report.html. It holds one line for each client, and loads a client's calls when they are opened."""

import datetime
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2

from emofactor.calls import excerpts, store
from emofactor.calls.distress import BASELINE_CALLS, BASELINE_CLIENTS
from emofactor.calls.excerpts import Excerpt
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import natural
from emofactor.util.workers import Workers

WEEK_DAYS = 7
TREND_DAYS, TREND_CALLS = 26 * 7, 60

Row = dict[str, Any]  # the fields of a call and of its result


def write(work: WorkDir, workers: Workers) -> list[Row]:
    scores = store.load(work, store.SCORES, stage=2)
    rows: list[Row] = scores["calls"]
    cuts = [(moment, _excerpt(row, moment)) for row in rows for moment in row["moments"]]
    playable = excerpts.update(work.root, [excerpt for _, excerpt in cuts], workers)
    for moment, excerpt in cuts:
        moment["excerpt"] = excerpt.name if excerpt.name in playable else ""
    latest, by_client = max((row["date"] for row in rows), default=""), defaultdict(list)
    for row in sorted(rows, key=lambda row: row["date"] or "9"):
        row["age"] = _days(latest) - _days(row["date"]) if row["date"] else 0
        by_client[row["client"]].append(row)
    _write_calls(work.root / store.CLIENT_PAGES, by_client)
    clients = sorted((_summary(name, own) for name, own in by_client.items()), key=_concern)
    days = max((age for client in clients for age, _ in client["trend"]), default=0)
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("page.html").render(
        data={"clients": clients, "days": days or 1},
        period=_period(latest, rows),
        baseline=_baseline(scores["baseline"]),
    )
    work.write(store.PAGE, page)
    return rows


def _excerpt(row: Row, moment: Row) -> Excerpt:
    return Excerpt(
        row["path"], row["digest"], 0 if moment["mix"] else moment["channel"], moment["start"], moment["end"]
    )


def _days(date: str) -> int:
    return datetime.date.fromisoformat(date).toordinal()


def _write_calls(folder: Path, by_client: dict[str, list[Row]]) -> None:
    fields = (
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
    stale = set(folder.glob("*.js"))
    for name, own in by_client.items():
        calls = [{field: row[field] for field in fields} for row in reversed(own)]
        content = f'showCalls("{fingerprint(name)}", {json.dumps(calls, separators=(",", ":"))});\n'.encode()
        if (path := folder / f"{fingerprint(name)}.js") not in stale or path.read_bytes() != content:
            write_bytes(path, content, durable=False)
        stale.discard(path)
    for path in stale:
        path.unlink()


def _summary(name: str, own: list[Row]) -> Row:
    scored, week = [row for row in own if row["moments"]], [row for row in own if row["age"] < WEEK_DAYS]
    top = max((row for row in week if row["moments"]), key=lambda row: row["distress"], default=None)
    without = [row for row in week if not row["moments"]]
    if not week:
        note = f"No call this week. The last was on {own[-1]['date']}."
    elif not top:
        note = f"No figure this week: {without[-1]['error']}"
    else:
        note = f"Call of {top['date']}" + f", the highest of {len(week) - len(without)}" * (
            len(week) > len(without) + 1
        )
        note += f"; {len(without)} more without a figure" * bool(without)
    return {
        "id": fingerprint(name),
        "name": name or "(no client)",
        "calls": len(own),
        "this_week": bool(week),
        "note": note,
        "top": top and {field: top[field] for field in ("date", "distress", "change")} | {"moment": top["moments"][0]},
        "trend": [[row["age"], round(row["distress"], 2)] for row in scored if row["age"] <= TREND_DAYS][-TREND_CALLS:],
    }


def _concern(client: Row) -> tuple:
    return -client["top"]["distress"] if client["top"] else 1, not client["this_week"], natural(client["name"])


def _period(latest: str, rows: list[Row]) -> str:
    counts = f"{len(rows):,} calls in all, {sum(not row['moments'] for row in rows):,} without a figure."
    if not latest:
        return counts
    return f"The latest week is {datetime.date.fromordinal(_days(latest) - WEEK_DAYS + 1)} to {latest}. {counts}"


def _baseline(adapted: Row | None) -> str:
    if adapted:
        return "The baseline has adapted to this service, from its first {calls:,} scored calls, up to {date}.".format(
            **adapted
        )
    return (
        "The baseline is still the model's own, so all figures may be too high or too low together."
        f" It adapts to this service once there are {BASELINE_CALLS} scored calls of {BASELINE_CLIENTS} clients."
    )
