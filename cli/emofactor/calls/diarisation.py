"""From a recording to what is stored of it: its segments, with their emotions and speakers."""

import numpy as np

from emofactor.calls.activity import ActivityMeter, share_active
from emofactor.inference.clustering import centres, pure_groups
from emofactor.inference.embedding import NoSpeechError
from emofactor.inference.model import Model
from emofactor.inference.recording import opened
from emofactor.inference.scoring import ScoredSegment, Scorer, column
from emofactor.inference.speaker_embedding import unit
from emofactor.util.arrays import Array, Settings, Tree

OTHER_SIDE_SECONDS = 8.0
LEAST_SCORE = -50  # a two-level model rules some classes out


def diarised(model: Model, path: str, channel: int | None) -> tuple[Settings, Tree]:
    """The settings and the arrays of a timeline archive. A recording without speech has only a reason."""
    scorer = Scorer(model.system)
    with opened(path, channel=channel) as audio:
        channels = audio.stream.channels
        if channel and channels == 1:  # the client's side alone, whichever it was
            return diarised(model, path, None)
        meter = ActivityMeter(audio.stream.rate, channels)
        try:
            sides = scorer.segmented(audio, meter.add)
        except NoSpeechError as error:
            if channel and meter.is_one_mix:  # a faint copy passes for crosstalk
                return diarised(model, path, None)
            return {"reason": str(error).removeprefix(f"{path}: ")}, {}

    spoken = [side.timeline_rows for side in sides if side.timeline_rows]
    apart = not meter.is_one_mix and (channel is not None or len(spoken) > 1)
    if apart and channel:
        spoken += _other_sides(scorer, path, [other for other in range(1, channels + 1) if other != channel])
    left_out = [
        [segment.start, segment.end, segment.channel * apart]
        for side in sides
        for segment in side.segments
        if segment.is_overlap or not segment.is_speech
    ]
    tree = packed(spoken, meter.active() if apart else None) | {"left_out": np.reshape(left_out, (-1, 3))}
    return {"seconds": audio.stream.seconds}, tree


def _other_sides(scorer: Scorer, path: str, channels: list[int]) -> list[list[ScoredSegment]]:
    """Enough of each to tell who speaks there, and from when."""
    openings = []
    for channel in channels:
        with opened(path, channel=channel) as audio:
            openings.append(scorer.opening(audio, OTHER_SIDE_SECONDS))
    return [segments for segments in openings if segments]


def packed(sides: list[list[ScoredSegment]], active: Array | None) -> Tree:
    """Two tables, since each array more slows the reading of thousands of calls. `unpacked` names the columns."""
    segment_rows = []
    group_rows: list[Array] = []
    for segments in sides:
        embeddings = column(segments, "speaker_embedding")
        seconds = column(segments, "seconds")
        spans = np.c_[column(segments, "start"), column(segments, "end")]
        groups = pure_groups(embeddings, seconds)
        scores = _relative(column(segments, "scores"))
        segment_rows.append(np.column_stack([spans, groups + len(group_rows), column(segments, "familiarity"), scores]))

        channel = 0 if active is None else segments[0].channel
        talk_over = np.zeros(len(segments)) if active is None else share_active(active, channel - 1, spans)
        group_seconds = np.bincount(groups, seconds)
        group_columns = [
            np.full(len(group_seconds), channel),
            group_seconds,
            np.bincount(groups, seconds * column(segments, "level_db")) / group_seconds,
            np.bincount(groups, seconds * talk_over) / group_seconds,
            unit(centres(embeddings, seconds, groups)),
        ]
        group_rows += list(np.column_stack(group_columns))
    return {"stretches": np.concatenate(segment_rows), "voices": np.array(group_rows, np.float32)}


def _relative(scores: Array) -> Array:
    return (scores - scores.max(axis=1, keepdims=True)).clip(LEAST_SCORE)
