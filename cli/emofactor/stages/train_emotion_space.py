"""The emotion matrix V, with the neutral shift. The archive also holds the shifted UBM and the eigenvoices."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from emofactor.models.emotion_space import emotion_directions, emotion_matrix, without_speaker
from emofactor.models.speaker_norm import rows_by
from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace
from emofactor.representations.emotion_factors import EmotionFactors
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import Trained, aligned, audio_of, pooled, read_stats
from emofactor.stages.job import Job
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array, Settings


class SpeakerRows(NamedTuple):
    """The utterances of one speaker."""

    rows: Rows
    emotions: list[int]  # the class of each row


def facts(job: Job) -> Settings:
    known = {name: entry for name, entry in job.config.representations.items() if isinstance(entry, EmotionFactors)}
    train = job.selection(labelled=True)
    labels = {"speakers": train.speaker_numbers, "emotions": train.column("emotion"), "neutral": job.neutral}
    return {"keys": train.keys, "settings": job.named("representation", known, "emotion-factors")} | labels


def run(
    context: Context,
    background: Path,
    statistics: Path,
    features: Path,
    keys: list[str],
    speakers: list[int],
    emotions: list[str],
    neutral: str,
    settings: EmotionFactors,
) -> Product:
    model = Trained.read(background, ["eigenvoices"])
    stats = model.stats(statistics, keys)
    frames = model.frames(features, keys)
    ubm = model.fitted.ubm
    eigenvoices = model.fitted.subspaces["eigenvoices"]
    classes = sorted(set(emotions))
    origin = classes.index(neutral) if neutral in classes else None

    def directions(stats_of: Callable[[Rows], Stats], source: Rows) -> Array:
        by_speaker = [
            SpeakerRows(source.take(rows), [classes.index(emotions[row]) for row in rows]) for rows in rows_by(speakers)
        ]
        compensated = partial(_compensated, stats_of, eigenvoices, settings.residual_relevance, len(classes))
        by_emotion = context.workers.sum(compensated, by_speaker)
        return emotion_directions(by_emotion, settings.relevance)

    offsets = directions(read_stats, stats)
    if origin is not None and settings.neutral_shift:
        ubm = ubm.shifted(offsets[origin])  # eq. 8
        offsets = directions(partial(aligned, ubm), frames)
    tree = {
        "ubm": ubm.tree(),
        "eigenvoices": eigenvoices.loadings,
        "emotion_matrix": emotion_matrix(offsets, origin).loadings,
        "axes": [c for c in classes if c != neutral],
        "trained_on": audio_of(stats, model.trained_on),
    }
    about = model.features_of(frames) | {"settings": settings.model_dump()}
    return Product(f"emotion matrix of {len(keys)} recordings", about, tree)


def _compensated(
    stats_of: Callable[[Rows], Stats],
    eigenvoices: Subspace,
    residual_relevance: float,
    classes: int,
    speaker: SpeakerRows,
) -> Stats:
    """One speaker's statistics by emotion, around that speaker's own supervector."""
    by_emotion = pooled(stats_of, speaker.rows, speaker.emotions, classes)
    return without_speaker(by_emotion, by_emotion.pool([range(classes)]), eigenvoices, residual_relevance)
