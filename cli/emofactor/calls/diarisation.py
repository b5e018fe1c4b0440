"""From a recording to what is stored of it: its segments, with their emotions and speakers."""

import numpy as np

from emofactor.audio.clean import check_channel
from emofactor.audio.decode import Stream
from emofactor.inference.model import Model
from emofactor.inference.recording import Audio, NoSpeechError, opened
from emofactor.inference.speakers import centres, voice_groups
from emofactor.inference.timeline import Stretches
from emofactor.inference.voices import unit
from emofactor.util.arrays import Array, Settings, Tree

SAME_SOUND = 0.95  # channels that correlate more carry one mix
LEAST_SCORE = -50  # a two-level model rules some classes out
ACTIVITY_RATE = 10
BELOW_PEAK_DB, ABOVE_FLOOR_DB = 15.0, 10.0  # of a channel that is active


def diarised(model: Model, path: str, channel: int | None) -> tuple[Settings, Tree]:
    """The settings and the arrays of a timeline archive. A recording without speech has only a reason."""
    try:
        with opened(path, channel=channel) as audio:
            check_channel(audio.utterance.channel, audio.stream.channels)
            active = _activity(audio.stream)
            if active is None:
                audio = Audio(audio.stream, audio.utterance._replace(channel=None))
            sides = model.stretches(audio)
            apart = active is not None and (channel is not None or len(sides) > 1)
            return {"seconds": audio.stream.seconds}, packed(sides, active if apart else None)
    except NoSpeechError as error:
        return {"reason": str(error).removeprefix(f"{path}: ")}, {}


def packed(sides: list[Stretches], active: Array | None) -> Tree:
    """Two arrays, since each one more slows the reading of thousands of calls."""
    stretches, voices = [], list[Array]()
    for found in sides:
        groups = voice_groups(found.voices, found.seconds)
        over = np.zeros(len(groups))
        if active is not None:
            others = np.delete(active, found.channels[0] - 1, axis=1).max(axis=1)
            frames = (found.spans * ACTIVITY_RATE).astype(int).clip(max=len(others) - 1)
            over = np.array([others[start : end + 1].mean() for start, end in frames])
        seconds = np.bincount(groups, found.seconds)
        means = (np.bincount(groups, found.seconds * values) / seconds for values in (found.levels, over))
        channels = np.full(len(seconds), 0 if active is None else found.channels[0])
        scores = (found.scores - found.scores.max(axis=2, keepdims=True)).clip(LEAST_SCORE).reshape(len(groups), -1)
        stretches += [np.c_[found.spans, groups + len(voices), found.familiarity, scores]]
        voices += [*np.c_[channels, seconds, *means, unit(centres(found.voices, found.seconds, groups))]]
    return {"stretches": np.concatenate(stretches), "voices": np.array(voices, np.float32)}


def _activity(stream: Stream) -> Array | None:
    """(frame, channel) flags; None if the recording has one channel, or copies of one."""
    if stream.channels == 1:
        return None
    products, powers = np.zeros((stream.channels,) * 2), []
    hop, rest = stream.rate // ACTIVITY_RATE, np.zeros((0, stream.channels))
    for block in stream.blocks(0):
        rest = np.r_[rest, block]
        whole = len(rest) // hop * hop
        frames, rest = rest[:whole].reshape(-1, hop, stream.channels), rest[whole:]
        frames = frames - frames.mean(axis=1, keepdims=True)
        products += np.einsum("fsc,fsd->cd", frames, frames)
        powers.append(np.square(frames).mean(axis=1))
    spread = np.sqrt(products.diagonal())
    if not spread.any() or (abs(products) > SAME_SOUND * np.outer(spread, spread)).all():
        return None
    levels = 10 * np.log10(np.concatenate(powers) + 1e-20)
    floor, peak = np.quantile(levels, [0.1, 0.95], axis=0)
    return levels > np.maximum(peak - BELOW_PEAK_DB, floor + ABOVE_FLOOR_DB)
