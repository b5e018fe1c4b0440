"""Stage 3: report.html. It holds a few fields of every call, and loads the rest when it shows a client."""

import datetime
import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from emofactor.calls import excerpts, listing, page_notes, store
from emofactor.calls.excerpts import Excerpt
from emofactor.calls.result import Result
from emofactor.calls.week import latest_end
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util import web
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import natural
from emofactor.util.workers import Workers

TEMPLATE = Path(__file__).parent / "web" / "page.html"
ALARM = 0.5
NAMED_DISTRESS = 0.2  # below this, a moment carries no emotion's name
OPENING_SECONDS = 25.0
MARK_NAMES = {"right": listing.RIGHT, "falseAlarm": listing.FALSE_ALARM, "notTheClient": listing.NOT_THE_CLIENT}
MARK_FIELDS = ("channel", "start", "end", "mark", "emotion", "distress")
# What report.html holds of every call, and what a client's file adds.
LISTED_FIELDS = ("date", "distress", "change", "error", "recording", "channel")
COPIED_FIELDS = ("path", "written", "speech_seconds", "unscored_seconds", "found", "model", "seconds", "timeline")

Row = dict[str, Any]  # the fields of a call and of its result
Shown = dict[str, Any]  # a call as the page shows it
Part = dict[str, Any]  # of a call: start, end, and the channel from 1, or None for the mix


def write(work: WorkDir, workers: Workers, week: str | None = None) -> list[Row]:
    """`week` is the ISO date on which the week to show ends."""
    scores = store.load(work, store.SCORES, stage=2)
    absent: Row = vars(Result()) | {"marks": [], "anonymous": False}  # earlier releases wrote fewer fields
    rows: list[Row] = [absent | row for row in scores["calls"]]
    source = scores.get("source") or {}

    by_client = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["date"]):
        by_client[row["client"]].append(_shown(row))
    calls = [call for own in by_client.values() for call in own]
    _cut_excerpts(work, calls, workers)
    _write_calls(work.root / store.CLIENT_PAGES, by_client)

    unknown = {row["client"] for row in rows if row["anonymous"] or not row["client"]}
    end = week or _latest_week(rows)
    models = Counter(row["model"] for row in rows if row["distress"] is not None)
    data = {
        "week": end,
        "alarm": ALARM,
        "model": max(models, key=models.__getitem__, default=""),
        "neutral": source.get("neutral", "neutral"),
        "markNames": MARK_NAMES,
        "marks": [_listed_mark(call, mark) for call in calls for mark in call["marks"]],
        "clients": [_listed_client(name, by_client[name], name in unknown) for name in sorted(by_client, key=natural)],
    }
    warnings = [*page_notes.unusable_rows(rows), *([] if week else page_notes.later_calls(rows, end))]
    basis = page_notes.basis(rows, models, source)
    work.write(store.PAGE, web.render(TEMPLATE, data=data, warnings=warnings, basis=basis).encode(errors="replace"))
    return rows


def _latest_week(rows: list[Row]) -> str:
    dated = [row for row in rows if row["date"]]
    usable = [row for row in dated if not row["failed"]]
    dates = [datetime.date.fromisoformat(row["date"]) for row in usable or dated]
    return latest_end(dates, datetime.date.today()).isoformat()


def _shown(row: Row) -> Shown:
    """Each part that can be played has an `excerpt`, which is yet to be cut."""
    moments = [_shown_moment(moment) for moment in row["moments"]]
    channel = moments[0]["channel"] if moments else row["channel"]
    in_file = {moment["channel"] for moment in moments}  # an edited mark may name any channel

    def playable(part: Part) -> Part:
        heard_on = part["channel"] if part["channel"] in in_file else None
        excerpt = Excerpt(row["path"], row["digest"], heard_on or 0, start=part["start"], end=part["end"])
        return part | {"excerpt": excerpt}

    has_opening = row["digest"] and not row["moments"]
    return {
        **{field: row[field] for field in ("date", "distress", "change", "error", *COPIED_FIELDS)},
        "recording": row["digest"],
        "channel": channel,
        "moments": [playable(moment) for moment in moments],
        "marks": [playable({"channel": channel} | mark) for mark in row["marks"] if mark["mark"]],
        "opening": playable(_opening(row)) if has_opening else None,
    }


def _shown_moment(moment: dict[str, Any]) -> Part:
    return moment | {
        "channel": None if moment["mix"] else moment["channel"],
        "emotion": moment["emotion"] if moment["distress"] >= NAMED_DISTRESS else "",
    }


def _opening(row: Row) -> Part:
    """From where the speech starts, if there is any."""
    start = min((start for start, *_ in row["timeline"]), default=0.0)
    return {"channel": None, "start": start, "end": start + OPENING_SECONDS}


def _cut_excerpts(work: WorkDir, calls: list[Shown], workers: Workers) -> None:
    """Replace each `excerpt` by the name of its file, or by nothing if it cannot be cut."""
    parts = [part for call in calls for part in [*call["moments"], *call["marks"], call["opening"]] if part]
    present = excerpts.update(work.root, [part["excerpt"] for part in parts], workers)
    for part in parts:
        name = part["excerpt"].name
        part["excerpt"] = name if name in present else ""


def _write_calls(folder: Path, by_client: dict[str, list[Shown]]) -> None:
    """Write a script of each client's calls, if it has changed. Delete those of clients who are gone."""
    stale = set(folder.glob("*.js"))
    for name, calls in by_client.items():
        content = f'receiveCalls("{fingerprint(name)}", {json.dumps(calls, separators=(",", ":"))});\n'.encode()
        path = folder / f"{fingerprint(name)}.js"
        if path not in stale or path.read_bytes() != content:
            write_bytes(path, content, durable=False)
        stale.discard(path)
    for path in stale:
        path.unlink()


def _listed_client(name: str, calls: list[Shown], is_unknown: bool) -> dict[str, Any]:
    """Columns take half the room of rows."""
    columns = {field: [call[field] for call in calls] for field in LISTED_FIELDS}
    return {"id": fingerprint(name), "name": name or page_notes.NO_CLIENT, "isUnknown": is_unknown, "columns": columns}


def _listed_mark(call: Shown, mark: Part) -> dict[str, Any]:
    return {"recording": call["recording"]} | {field: mark[field] for field in MARK_FIELDS}
