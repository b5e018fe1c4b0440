"""Stage 2: calls.csv and moments.csv, and the same results for the page."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from emofactor import load_model
from emofactor.calls import clients, store
from emofactor.calls.distress import Baseline, Emotions, Speech, changes
from emofactor.calls.listing import Call
from emofactor.calls.timelines import Timeline, Timelines
from emofactor.inference.model import Model
from emofactor.inference.output import INPUT_PREFIX, apart
from emofactor.inference.profile import Profile
from emofactor.store.workdir import WorkDir
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import csv_text

FIGURES = ("distress", "change", "speech_seconds", "error")
MOMENT_FIELDS = ("path", "client", "start", "end", "channel", "emotion", "distress")
MIN_SPEECH_SECONDS = 3.0
MOMENTS, MOMENT_DISTRESS, MOMENT_GAP_SECONDS = 3, 0.5, 3.0  # a call's top moment is listed whatever its distress
UNSURE_SECONDS = 0.7  # a stretch this long is half sure


@dataclass
class Result:
    distress: float | None = None
    change: float | None = None
    speech_seconds: float | None = None
    error: str = ""
    failed: bool = False  # the row or its file is bad, as against a call that gives no figure
    found: str = ""
    seconds: float = 0.0
    timeline: list[list[float]] = field(default_factory=list)  # start, end; for the client also distress, sureness
    moments: list[dict[str, Any]] = field(default_factory=list)


def emotions_of(model: Model) -> Emotions:
    model.require_emotions("the calls recipe")
    return Emotions.of(model.emotions, model.neutral or "neutral", model.path.name)


def score(work: WorkDir, model: Model) -> None:
    (headings, calls), emotions = store.load_calls(work), emotions_of(model)
    voice_of_profile: Callable[[str], Any] = cache(lambda path: _profile_voice(model, path))
    results, heard = _read(work, model, calls, voice_of_profile)
    scored: list[tuple[Call, Timeline, Array, Speech]] = []
    for (call, timeline), found in zip(heard, clients.find(heard, voice_of_profile), strict=True):
        result = results[call.row]
        result.seconds, result.timeline = round(timeline.seconds, 2), timeline.spans.round(2).tolist()
        if isinstance(found, str):
            result.error = found
            continue
        rows = np.flatnonzero(found.segments)
        result.found, result.speech_seconds = found.how, round(float(np.diff(timeline.spans[rows]).sum()), 1)
        if result.speech_seconds < MIN_SPEECH_SECONDS:
            result.error = f"the client speaks for {result.speech_seconds} s; a figure needs {MIN_SPEECH_SECONDS:g} s"
        else:
            speech = Speech.of(
                timeline.spans[rows], timeline.familiarity[rows], emotions.margins(timeline.scores[rows])
            )
            scored.append((call, timeline, rows, speech))
    baseline, by_client = Baseline.of([(call.client, speech) for call, *_, speech in scored]), defaultdict(list)
    for call, timeline, rows, speech in scored:
        _fill(results[call.row], timeline, rows, baseline.distress(speech), emotions)
        by_client[call.client].append((call, speech))
    for own in by_client.values():
        for (call, _), change in zip(own, changes([(call.date, speech) for call, speech in own]), strict=True):
            results[call.row].change = None if change is None else round(change, 4) + 0.0
    adapted = {"calls": baseline.calls, "date": scored[baseline.calls - 1][0].date} if baseline.calls else None
    _write(work, headings, calls, results)
    store.save(work, store.SCORES, {"baseline": adapted, "calls": [vars(c) | vars(results[c.row]) for c in calls]})


def _profile_voice(model: Model, path: str) -> Array | str:
    try:
        profile = Profile.load(Path(path))
        return (model if profile.model == model.fingerprint else load_model("general")).speaker_embedding(profile)
    except UserError as error:
        return f"its profile cannot be used: {error}"


def _read(
    work: WorkDir, model: Model, calls: list[Call], voice_of_profile: Callable[[str], Any]
) -> tuple[dict[int, Result], list[tuple[Call, Timeline]]]:
    """A result for each row; and the calls that have a timeline, by date."""
    timelines, failures = Timelines(work, model), store.load(work, store.FAILURES, stage=1)
    results, heard, read = {}, [], dict[Path, Timeline | str]()
    for call in sorted(calls, key=lambda call: (call.date, call.client, call.digest)):
        path = timelines.path(call)
        error = call.error or (call.profile and isinstance(voice := voice_of_profile(call.profile), str) and voice)
        if error := error or failures.get(path.name):
            results[call.row] = Result(error=error, failed=True)
        elif isinstance(timeline := read.get(path) or read.setdefault(path, timelines.read(call)), str):
            results[call.row] = Result(speech_seconds=0.0, error=timeline)
        else:
            results[call.row] = Result()
            heard.append((call, timeline))
    return results, heard


def _fill(result: Result, timeline: Timeline, rows: Array, distress: Array, emotions: Emotions) -> None:
    """`distress` is (stretch, emotion) for the client's `rows` of the timeline."""
    spans, worst = timeline.spans[rows], distress.max(axis=1)
    seconds = spans[:, 1] - spans[:, 0]
    sureness = (timeline.familiarity[rows] * seconds / (seconds + UNSURE_SECONDS)).round(2).tolist()
    for row, *values in zip(rows, worst.round(2).tolist(), sureness, strict=True):
        result.timeline[row] += values
    result.distress, left = round(float(worst.max()), 4), worst.copy()
    while len(result.moments) < MOMENTS and (not result.moments or left.max() >= MOMENT_DISTRESS):
        start, end = spans[top := int(left.argmax())].round(2).tolist()
        channel = int(timeline.voices.channels[timeline.voice[rows[top]]])
        moment = {
            "start": start,
            "end": end,
            "channel": channel or 1,
            "emotion": emotions.names[distress[top].argmax()],
        }
        result.moments.append(
            moment | {"distress": round(float(worst[top]), 4), "sureness": sureness[top], "mix": not channel}
        )
        left[(spans[:, 0] < end + MOMENT_GAP_SECONDS) & (spans[:, 1] > start - MOMENT_GAP_SECONDS)] = 0


def _write(work: WorkDir, headings: list[str], calls: list[Call], results: dict[int, Result]) -> None:
    renamed = apart(headings, set(FIGURES), INPUT_PREFIX)
    rows = ([*call.cells, *(getattr(results[call.row], name) for name in FIGURES)] for call in calls)
    work.write(store.CALLS, _encoded([[*map(renamed.get, headings), *FIGURES], *rows]))
    moments = (
        [call.written, call.client, *(moment[name] for name in MOMENT_FIELDS[2:])]
        for call in calls
        for moment in results[call.row].moments
    )
    work.write(store.MOMENTS, _encoded([MOMENT_FIELDS, *moments]))


def _encoded(rows: list) -> bytes:
    return csv_text(rows).encode(errors="replace")  # a file's name need not be valid text
