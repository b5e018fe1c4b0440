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

LEAST_SCORE = -50  # a two-level model rules some classes out


def diarised(model: Model, path: str, channel: int | None) -> tuple[Settings, Tree]:
    """The settings and the arrays of a timeline archive. A recording without speech has only a reason."""
    with opened(path, channel=channel) as audio:
        meter = ActivityMeter(audio.stream.rate, audio.stream.channels)
        try:
            sides = [side.segments for side in Scorer(model.system).segmented(audio, meter.add)]
        except NoSpeechError as error:
            if channel and audio.stream.channels > 1 and meter.is_one_mix:  # a faint copy passes for crosstalk
                return diarised(model, path, None)
            return {"reason": str(error).removeprefix(f"{path}: ")}, {}
    apart = not meter.is_one_mix and (channel is not None or len(sides) > 1)
    return {"seconds": audio.stream.seconds}, packed(sides, meter.active() if apart else None)


def packed(sides: list[list[ScoredSegment]], active: Array | None) -> Tree:
    """Two tables, since each array more slows the reading of thousands of calls. `Timelines.read` names the columns."""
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
