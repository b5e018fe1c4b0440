"""Stage 4: the emotion matrix V of one fold, with the neutral shift."""

from collections.abc import Callable
from functools import partial

from emofactor.arrays import Array, Settings, Tree
from emofactor.models.emotion_space import emotion_directions, emotion_matrix, without_speaker
from emofactor.models.gmm import Gmm
from emofactor.models.speaker_norm import rows_by
from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.steps.context import Context
from emofactor.steps.reading import read_stats, read_tree
from emofactor.steps.stats import aligned, pooled


def train(
    context: Context,
    background: Stored,
    stats: Rows,
    frames: Rows,
    speakers: list[int],
    emotions: list[str],
    neutral: str,
    settings: Settings,
) -> Tree:
    tree = read_tree(background)
    ubm, eigenvoices = Gmm(**tree["ubm"]), Subspace(tree["eigenvoices"])
    classes = sorted(set(emotions))
    origin = classes.index(neutral) if neutral in classes else None

    def directions(stats_of: Callable[[Rows], Stats], source: Rows) -> Array:
        voices = [(source.take(rows), [classes.index(emotions[row]) for row in rows]) for rows in rows_by(speakers)]
        by_emotion = context.workers.sum(partial(_compensated, stats_of, eigenvoices, len(classes)), voices)
        return emotion_directions(by_emotion, settings["relevance"])

    offsets = directions(read_stats, stats)
    if origin is not None and settings["neutral_shift"]:
        ubm = ubm.shifted(offsets[origin])  # eq. 8
        offsets = directions(partial(aligned, ubm), frames)
    return {
        "ubm": ubm.tree(),
        "emotion_matrix": emotion_matrix(offsets, origin).loadings,
        "axes": [c for c in classes if c != neutral],
    }


def _compensated(
    stats_of: Callable[[Rows], Stats], eigenvoices: Subspace, classes: int, voice: tuple[Rows, list[int]]
) -> Stats:
    """One speaker's statistics by emotion, around that speaker's own supervector."""
    by_emotion = pooled(stats_of, *voice, classes)
    return without_speaker(by_emotion, by_emotion.pool([range(classes)]), eigenvoices)
