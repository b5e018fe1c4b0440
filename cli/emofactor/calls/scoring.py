"""Stage 2: calls.csv and moments.csv, and the same results for the page."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emofactor import load_model
from emofactor.calls import clients, store
from emofactor.calls.distress import ClientSpeech, Distress, Emotions, changes, distress_of
from emofactor.calls.listing import Call
from emofactor.calls.timelines import Timeline, Timelines
from emofactor.inference.model import Model
from emofactor.inference.output import INPUT_PREFIX, apart
from emofactor.inference.profile import Profile
from emofactor.models.factor_fitting import assumed_factors
from emofactor.store.workdir import WorkDir
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import csv_text

FIGURES = ("distress", "change", "speech_seconds", "error")
MOMENT_FIELDS = ("start", "end", "channel", "emotion", "distress")
MIN_SPEECH_SECONDS = 3.0
MOMENTS = 3
MOMENT_DISTRESS = 0.5  # a call's top moment is listed whatever its distress
MOMENT_GAP_SECONDS = 3.0

ProfileEmbedding = Callable[[str], Any]  # a profile's path -> its speaker embedding, or why it cannot be used


@dataclass
class Result:
    distress: float | None = None
    change: float | None = None
    speech_seconds: float | None = None
    error: str = ""
    failed: bool = False  # the row or its file is bad, as against a call that gives no figure
    found: str = ""  # how the client was found
    seconds: float = 0.0
    timeline: list[list[float]] = field(default_factory=list)  # start, end; for the client also distress, sureness
    moments: list[dict[str, Any]] = field(default_factory=list)


class ClientInCall(NamedTuple):
    call: Call
    timeline: Timeline
    rows: Array  # the client's segments
    speech: ClientSpeech


def emotions_of(model: Model) -> Emotions:
    model.require_emotions("the calls recipe")
    return Emotions.of(model.emotions, model.neutral or "neutral", model.path.name)


def score(work: WorkDir, model: Model) -> None:
    headings, calls = store.load_calls(work)
    emotions = emotions_of(model)
    profile_embedding = cache(partial(_profile_embedding, model))
    figures = store.load_figures(work)
    results, with_timelines = _read(work, model, calls, profile_embedding, figures)
    scored = _find_clients(with_timelines, profile_embedding, results)

    factors = model.system.factors or assumed_factors(len(model.emotions), emotions.neutral)
    for own, distress in zip(scored, distress_of([own.speech for own in scored], factors, emotions), strict=True):
        _fill(results[own.call.row], own, distress, emotions)
    _fill_changes(calls, results, rescored={own.call.row for own in scored})

    figures |= {_key(call): vars(results[call.row]) for call in calls if not results[call.row].failed}
    store.save(work, store.FIGURES, figures)
    _write(work, headings, calls, results)
    source = {"calls": len(scored), "clients": len({own.call.client for own in scored})}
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
            results[call.row] = Result(seconds=round(timeline.seconds, 2), timeline=timeline.spans.round(2).tolist())
            with_timelines.append((call, timeline))
    return results, with_timelines


def _find_clients(
    calls: list[tuple[Call, Timeline]], profile_embedding: ProfileEmbedding, results: dict[int, Result]
) -> list[ClientInCall]:
    """The calls that can have a figure. The others get the reason."""
    scored = []
    for (call, timeline), found in zip(calls, clients.find(calls, profile_embedding), strict=True):
        result = results[call.row]
        if isinstance(found, str):
            result.error = found
            continue
        rows = np.flatnonzero(found.segments)
        seconds = np.diff(timeline.spans[rows]).ravel()
        result.found = found.how
        result.speech_seconds = round(float(seconds.sum()), 1)
        if result.speech_seconds < MIN_SPEECH_SECONDS:
            result.error = f"the client speaks for {result.speech_seconds} s; a figure needs {MIN_SPEECH_SECONDS:g} s"
        else:
            speech = ClientSpeech(call.client, timeline.scores[rows], seconds, timeline.familiarity[rows])
            scored.append(ClientInCall(call, timeline, rows, speech))
    return scored


def _fill(result: Result, own: ClientInCall, distress: Distress, emotions: Emotions) -> None:
    spans = own.timeline.spans[own.rows]
    by_segment = distress.by_segment.sum(axis=1)
    sureness = distress.weights.clip(max=1).round(2).tolist()
    for row, *values in zip(own.rows, by_segment.round(2).tolist(), sureness, strict=True):
        result.timeline[row] += values
    result.distress = round(distress.figure, 4)

    remaining = by_segment.copy()
    while len(result.moments) < MOMENTS and (not result.moments or remaining.max() >= MOMENT_DISTRESS):
        top = int(remaining.argmax())
        start, end = spans[top].round(2).tolist()
        channel = int(own.timeline.groups.channels[own.timeline.group[own.rows[top]]])
        moment = {
            "start": start,
            "end": end,
            "channel": channel or 1,
            "emotion": emotions.names[distress.by_segment[top].argmax()],
            "distress": round(float(by_segment[top]), 4),
            "sureness": sureness[top],
            "mix": not channel,
        }
        result.moments.append(moment)
        remaining[(spans[:, 0] < end + MOMENT_GAP_SECONDS) & (spans[:, 1] > start - MOMENT_GAP_SECONDS)] = 0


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
