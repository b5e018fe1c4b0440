"""From the timelines of a service's calls to each call's figures and moments."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from emofactor.calls import clients
from emofactor.calls.clients import Found
from emofactor.calls.distress import ClientSpeech, Distress, distress_of
from emofactor.calls.emotions import Emotions
from emofactor.calls.listing import FALSE_ALARM, NOT_THE_CLIENT, RIGHT, Call
from emofactor.calls.parties import Parties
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
    channel: int  # 0 where all speak on one
    rows: Array  # the client's segments
    speech: ClientSpeech


def emotions_of(model: Model) -> Emotions:
    model.require_emotions("the calls recipe")
    corrections = model.system.corrections
    original = len(corrections[0].mixing) if corrections else len(model.emotions)
    return Emotions.of(model.emotions, model.neutral or "neutral", model.path.name, added=model.emotions[original:])


def judge(calls: list[tuple[Call, Timeline]], model: Model, profile_embedding: ProfileEmbedding) -> dict[int, Result]:
    """A result for the row of each call. `calls` are in the order of their dates."""
    emotions = emotions_of(model)
    parties = [(call, Parties(timeline, emotions.probability(timeline.scores))) for call, timeline in calls]
    results = {}
    scored = []
    for (call, timeline), found in zip(calls, clients.find(parties, profile_embedding), strict=True):
        result = results[call.row] = Result(seconds=round(timeline.seconds, 2))
        if isinstance(found, str):
            result.error = found
            result.timeline = _strip(call, timeline, rows=np.zeros(0, int))
            continue
        own = _client_in(call, timeline, found)
        result.found = found.how
        result.timeline = _strip(call, timeline, own.rows)
        result.speech_seconds = round(float(own.speech.seconds.sum()), 1)
        result.unscored_seconds = _unscored_seconds(own, found)
        if result.speech_seconds < MIN_SPEECH_SECONDS:
            result.error = f"the client speaks for {result.speech_seconds} s; a figure needs {MIN_SPEECH_SECONDS:g} s"
        else:
            scored.append(own)

    factors = model.system.factors or assumed_factors(len(model.emotions), emotions.neutral)
    for own, distress in zip(scored, distress_of([own.speech for own in scored], factors, emotions), strict=True):
        _fill(results[own.call.row], own, distress, emotions)
    return results


def _client_in(call: Call, timeline: Timeline, found: Found) -> ClientInCall:
    """The listener's marks overrule the model. A speaker who is not the client is not so anywhere in the call."""
    log_odds = found.log_odds[timeline.group]
    disowned = _marked(call, timeline, NOT_THE_CLIENT)
    main = np.where(found.log_odds > 0, timeline.groups.seconds, 0).argmax()
    is_other = np.isin(timeline.group, timeline.group[disowned]) & (timeline.group != main)
    log_odds[disowned | is_other] = -np.inf
    log_odds[_marked(call, timeline, RIGHT) & (timeline.channels == found.channel)] = np.inf

    rows = np.flatnonzero(log_odds > 0)
    speech = ClientSpeech(
        client=call.client,
        scores=timeline.scores[rows],
        seconds=timeline.lengths[rows],
        familiarity=timeline.familiarity[rows],
        log_odds=log_odds[rows],
        is_calm=_marked(call, timeline, FALSE_ALARM)[rows],
    )
    return ClientInCall(call, timeline, found.channel, rows, speech)


def _marked(call: Call, timeline: Timeline, kind: str) -> Array:
    """Flags for the segments whose middle lies in a moment with this mark."""
    middles = timeline.spans.mean(axis=1)
    flags = np.zeros(len(middles), bool)
    for mark in call.marks:
        if mark["mark"] == kind:
            on_its_channel = timeline.channels == (mark["channel"] or 0)
            flags |= on_its_channel & (mark["start"] <= middles) & (middles <= mark["end"])
    return flags


def _unscored_seconds(own: ClientInCall, found: Found) -> float:
    """Of all sound where the client speaks, but for their scored speech and a carer's."""
    timeline = own.timeline
    unscored = found.may_be_client[timeline.group]
    unscored[own.rows] = False
    starts, ends, channels = timeline.left_out.T
    return round(float(timeline.lengths[unscored].sum() + (ends - starts)[channels == own.channel].sum()), 1)


def _strip(call: Call, timeline: Timeline, rows: Array) -> list[list[float]]:
    """The spans that the page draws, the client's first. Of the other side of a named channel, only some are known."""
    shown = np.isin(timeline.channels, (0, call.channel)) if call.channel else np.ones(len(timeline.spans), bool)
    shown[rows] = False
    return np.vstack([timeline.spans[rows], timeline.spans[shown], timeline.left_out[:, :2]]).round(2).tolist()


def _fill(result: Result, own: ClientInCall, distress: Distress, emotions: Emotions) -> None:
    spans = own.timeline.spans[own.rows]
    by_segment = distress.by_segment.sum(axis=1)
    sureness = distress.weights.clip(max=1).round(2).tolist()
    for row, values in enumerate(zip(by_segment.round(2).tolist(), sureness, strict=True)):
        result.timeline[row] += values
    result.distress = round(distress.figure, 4)

    remaining = by_segment.copy()
    while len(result.moments) < MOMENTS and (not result.moments or remaining.max() >= MOMENT_DISTRESS):
        top = int(remaining.argmax())
        start, end = spans[top].round(2).tolist()
        moment = {
            "start": start,
            "end": end,
            "channel": own.channel or 1,
            "emotion": emotions.names[distress.by_segment[top].argmax()],
            "distress": round(float(by_segment[top]), 4),
            "sureness": sureness[top],
            "mix": not own.channel,
        }
        result.moments.append(moment)
        remaining[(spans[:, 0] < end + MOMENT_GAP_SECONDS) & (spans[:, 1] > start - MOMENT_GAP_SECONDS)] = 0
