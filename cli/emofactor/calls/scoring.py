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
from emofactor.calls.judging import judge
from emofactor.calls.listing import Call
from emofactor.calls.result import Result
from emofactor.calls.timeline import Timeline
from emofactor.calls.timelines import Timelines
from emofactor.inference.model import Model
from emofactor.inference.output import INPUT_PREFIX, apart
from emofactor.inference.profile import Profile
from emofactor.store.workdir import WorkDir
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import csv_text

FIGURES = ("distress", "change", "speech_seconds", "error")
MOMENT_FIELDS = ("start", "end", "channel", "emotion", "distress")

ProfileEmbedding = Callable[[str], Any]  # a profile's path -> its speaker embedding, or why it cannot be used


def score(work: WorkDir, model: Model) -> None:
    headings, calls = store.load_calls(work)
    profile_embedding = cache(partial(_profile_embedding, model))
    figures = store.load_figures(work)
    results, with_timelines = _read(work, model, calls, profile_embedding, figures)
    results |= judge(with_timelines, model, profile_embedding)
    scored = [call for call, _ in with_timelines if results[call.row].distress is not None]
    _fill_changes(calls, results, rescored={call.row for call in scored})

    figures |= {_key(call): vars(results[call.row]) for call in calls if not results[call.row].failed}
    store.save(work, store.FIGURES, figures)
    _write(work, headings, calls, results)
    source = {"calls": len(scored), "clients": len({call.client for call in scored})}
    store.save(work, store.SCORES, {"source": source, "calls": [vars(c) | vars(results[c.row]) for c in calls]})


def _key(call: Call) -> str:
    return store.figure_key(call.digest, call.channel, call.client)


def _profile_embedding(model: Model, path: str) -> Array | str:
    try:
        profile = Profile.load(Path(path))
        return (model if model.owns(profile) else load_model("general")).speaker_embedding(profile)
    except UserError as error:
        return f"its profile cannot be used: {error}"


def _read(
    work: WorkDir, model: Model, calls: list[Call], profile_embedding: ProfileEmbedding, figures: dict[str, Any]
) -> tuple[dict[int, Result], list[tuple[Call, Timeline]]]:
    """A result for each row; and the calls that have a timeline, by date."""
    timelines = Timelines(work, model)
    failures = store.load(work, store.FAILURES, stage=1)
    results = {}
    with_timelines = []
    read: dict[Path, Timeline | str] = {}
    for call in sorted(calls, key=lambda call: (call.date, call.client, call.digest)):
        path = timelines.path(call)
        embedding = profile_embedding(call.profile) if call.profile else None
        error = call.error or (embedding if isinstance(embedding, str) else "")
        is_unreadable = path.name in failures and os.path.isfile(call.path)
        if not error and not is_unreadable and _key(call) in figures and not path.exists():
            results[call.row] = Result(**figures[_key(call)])  # another model scored it, and this one has not
            continue
        if error or path.name in failures:
            results[call.row] = Result(error=error or failures[path.name], failed=True)
            continue
        if path not in read:
            read[path] = timelines.read(call)
        timeline = read[path]
        if isinstance(timeline, str):
            results[call.row] = Result(speech_seconds=0.0, error=timeline)
        else:
            with_timelines.append((call, timeline))
    return results, with_timelines


def _fill_changes(calls: list[Call], results: dict[int, Result], rescored: set[int]) -> None:
    """Figures that were kept from another model are part of a client's history, and stay as they are."""
    by_client = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.date):
        if results[call.row].distress is not None:
            by_client[call.client].append(call)
    for own in by_client.values():
        figures = np.array([results[call.row].distress for call in own])
        for call, change in zip(own, changes([call.date for call in own], figures), strict=True):
            if call.row in rescored and change is not None:
                results[call.row].change = round(change, 4) + 0.0  # never -0.0


def _write(work: WorkDir, headings: list[str], calls: list[Call], results: dict[int, Result]) -> None:
    renamed = apart(headings, set(FIGURES), INPUT_PREFIX)
    rows = ([*call.cells, *(getattr(results[call.row], name) for name in FIGURES)] for call in calls)
    work.write(store.CALLS, _encoded([[*map(renamed.get, headings), *FIGURES], *rows]))
    moments = (
        [call.written, call.client, *(moment[name] for name in MOMENT_FIELDS)]
        for call in calls
        for moment in results[call.row].moments
    )
    work.write(store.MOMENTS, _encoded([["path", "client", *MOMENT_FIELDS], *moments]))


def _encoded(rows: list) -> bytes:
    return csv_text(rows).encode(errors="replace")  # a file's name need not be valid text
