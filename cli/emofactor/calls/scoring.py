"""Stage 2: calls.csv and moments.csv, and the same results for the page."""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from emofactor import load_model
from emofactor.calls import store
from emofactor.calls.distress import changes
from emofactor.calls.figures import Figures
from emofactor.calls.judging import emotions_of, judge
from emofactor.calls.listing import Call
from emofactor.calls.owners import Owners
from emofactor.calls.result import Result
from emofactor.calls.timeline import Timeline
from emofactor.calls.timelines import Timelines
from emofactor.inference.layout import INPUT_PREFIX, apart
from emofactor.inference.model import Model
from emofactor.inference.profile import Profile
from emofactor.store.workdir import WorkDir
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.resources import PACKAGE
from emofactor.util.text import csv_text

FIGURES = ("distress", "change", "speech_seconds", "error", "unscored_seconds")
MOMENT_FIELDS = ("start", "end", "channel", "emotion", "distress")

ProfileEmbedding = Callable[[str], Any]  # a profile's path -> its speaker embedding, or why it cannot be used


def score(work: WorkDir, model: Model, awaits_stage_1: bool = False) -> None:
    """If it `awaits_stage_1`, a recording without a timeline is no error, and keeps any figure that it has."""
    listed = store.load_calls(work)
    calls = [call for call in listed.calls if call.is_counted]
    profile_embedding = cache(partial(_profile_embedding, model))
    results, with_timelines, without = _read(work, model, calls, profile_embedding)
    results |= judge(with_timelines, model, profile_embedding)
    for result in results.values():
        result.model = "" if result.failed else _name(model)

    figures = Figures(work)
    owners = Owners(work, listed.calls)
    for call in without:
        is_present = os.path.isfile(call.path)
        if is_present and not awaits_stage_1:
            raise UserError(f"{call.path} has no timeline of this model and release; run again with --stage 1")
        reason = "the next run scores it" if is_present else "no such file"
        results[call.row] = figures.get(call, owners) or Result(error=f"{call.path}: {reason}", failed=True)
    scored = [call for call, _ in with_timelines if results[call.row].distress is not None]
    _fill_changes(calls, results, rescored={call.row for call in scored})

    for call in calls:
        if not results[call.row].failed:
            figures.put(call, results[call.row])
    figures.save(work)
    _write(work, listed, results)
    neutral = model.emotions[emotions_of(model).neutral]
    source = {"calls": len(scored), "clients": len({call.client for call in scored}), "neutral": neutral}
    store.save(work, store.SCORES, {"source": source, "calls": [vars(c) | vars(results[c.row]) for c in calls]})


def _name(model: Model) -> str:
    return model.path.stem if model.path.is_relative_to(PACKAGE) else model.path.name


def _profile_embedding(model: Model, path: str) -> Array | str:
    try:
        profile = Profile.load(Path(path))
        return (model if model.owns(profile) else load_model("general")).speaker_embedding(profile)
    except UserError as error:
        return f"its profile cannot be used: {error}"


def _read(
    work: WorkDir, model: Model, calls: list[Call], profile_embedding: ProfileEmbedding
) -> tuple[dict[int, Result], list[tuple[Call, Timeline]], list[Call]]:
    """The results of the rows that cannot be judged; the calls that have a timeline, by date; and those without."""
    timelines = Timelines(work, model)
    failures = store.load(work, store.FAILURES, stage=1) if (work.root / store.FAILURES).exists() else {}
    results = {}
    with_timelines = []
    without = []
    read: dict[Path, Timeline | str | None] = {}
    for call in sorted(calls, key=lambda call: (call.date, call.client, call.digest)):
        path = timelines.path(call)
        if call.error or (path.name in failures and os.path.isfile(call.path)):
            results[call.row] = Result(error=call.error or failures[path.name], failed=True)
            continue
        if path not in read:
            read[path] = timelines.read(call)
        timeline = read[path]
        if timeline is None:
            without.append(call)
        elif call.profile and isinstance(reason := profile_embedding(call.profile), str):
            results[call.row] = Result(error=reason, failed=True)
        elif isinstance(timeline, str):
            results[call.row] = Result(speech_seconds=0.0, error=timeline)
        else:
            with_timelines.append((call, timeline))
    return results, with_timelines, without


def _fill_changes(calls: list[Call], results: dict[int, Result], rescored: set[int]) -> None:
    """Figures that were kept from another model are part of a client's history, and stay as they are."""
    by_client = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.date):
        if call.anonymous:
            results[call.row].change = None
        elif results[call.row].distress is not None:
            by_client[call.client].append(call)
    for own in by_client.values():
        figures = np.array([results[call.row].distress for call in own])
        for call, change in zip(own, changes([call.date for call in own], figures), strict=True):
            if call.row in rescored and change is not None:
                results[call.row].change = round(change, 4) + 0.0  # never -0.0


def _write(work: WorkDir, listed: store.Listed, results: dict[int, Result]) -> None:
    """calls.csv has every row of the table. `results` has those that are calls of their own."""
    renamed = apart(listed.headings, set(FIGURES), INPUT_PREFIX)
    rows = [[*map(renamed.get, listed.headings), *FIGURES]]
    for call in listed.calls:
        row = call.row if call.repeats is None else call.repeats
        result = Result(error=call.unrecorded) if call.unrecorded else results[row]
        rows.append([*call.cells, *(getattr(result, name) for name in FIGURES)])
    work.write(store.CALLS, _encoded(rows))
    moments = (
        [call.written, call.client, *(moment[name] for name in MOMENT_FIELDS)]
        for call in listed.calls
        if call.is_counted
        for moment in results[call.row].moments
    )
    work.write(store.MOMENTS, _encoded([["path", "client", *MOMENT_FIELDS], *moments]))


def _encoded(rows: list) -> bytes:
    return csv_text(rows).encode(errors="replace")  # a file's name need not be valid text
