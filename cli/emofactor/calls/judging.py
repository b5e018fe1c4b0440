"""From the timelines of a service's calls to each call's figures and moments."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from emofactor.calls import clients
from emofactor.calls.distress import ClientSpeech, Distress, Emotions, distress_of
from emofactor.calls.listing import Call
from emofactor.calls.result import Result
from emofactor.calls.timeline import Timeline
from emofactor.inference.model import Model
from emofactor.models.factor_fitting import assumed_factors
from emofactor.util.arrays import Array

MIN_SPEECH_SECONDS = 3.0
MOMENTS = 3
MOMENT_DISTRESS = 0.5  # a call's top moment is listed whatever its distress
MOMENT_GAP_SECONDS = 3.0

ProfileEmbedding = Callable[[str], Any]  # a profile's path -> its speaker embedding


class ClientInCall(NamedTuple):
    call: Call
    timeline: Timeline
    rows: Array  # the client's segments
    speech: ClientSpeech


def emotions_of(model: Model) -> Emotions:
    model.require_emotions("the calls recipe")
    return Emotions.of(model.emotions, model.neutral or "neutral", model.path.name)


def judge(calls: list[tuple[Call, Timeline]], model: Model, profile_embedding: ProfileEmbedding) -> dict[int, Result]:
    """A result for the row of each call. `calls` are in the order of their dates."""
    emotions = emotions_of(model)
    results = {
        call.row: Result(seconds=round(timeline.seconds, 2), timeline=timeline.spans.round(2).tolist())
        for call, timeline in calls
    }
    scored = _find_clients(calls, profile_embedding, results)
    factors = model.system.factors or assumed_factors(len(model.emotions), emotions.neutral)
    for own, distress in zip(scored, distress_of([own.speech for own in scored], factors, emotions), strict=True):
        _fill(results[own.call.row], own, distress, emotions)
    return results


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
