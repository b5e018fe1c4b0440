"""Speaker scaling, scaling and a back end, on the vectors of one representation or of several."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emofactor.data.selection import Selection
from emofactor.data.utterance import DIMENSIONS
from emofactor.features import FrontEnd
from emofactor.models.speaker_norm import Speakers
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import FEATURES, audio_of, cache_key
from emofactor.stages.job import Job
from emofactor.store.rows import Rows
from emofactor.system.classifier import ClassifierSettings
from emofactor.system.stored import backend_tree
from emofactor.system.system import System
from emofactor.system.training import Provenance, TrainingSet, TrainingVectors
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError

PLAIN_SYSTEM = "light"  # lends its scaling to a back end that is named without a system


def facts(job: Job) -> Settings:
    train = job.selection(labelled=True)
    settings = _settings(job, train)
    norm = job.options.get("speaker_norm", "none")
    target = job.options.get("target", "emotion")
    known = TrainingSet(
        speakers=job.speakers(train, norm if settings.speaker_scaling else "none", training=True),
        neutral=job.neutral,
    )
    if settings.backend.across_corpora:
        known = known._replace(provenance=_provenance(train))
    elif job.options.get("familiarity", True):
        known = known._replace(provenance=Provenance(train.speaker_ids, train.column("id")))
    if target == DIMENSIONS:
        known = known._replace(ratings=_ratings(job, train, settings, norm))
    else:
        two_level = job.named("system", job.config.systems, PLAIN_SYSTEM).two_level
        languages = train.column("language") if two_level else None
        known = known._replace(labels=_labels(job, train, settings, target), languages=languages)
    keys = train.keys
    if "within" in job.options:
        if not settings.shares_gram or known.ratings or known.languages or known.provenance:
            raise UserError("--within takes one level of ridge on scaled, unselected vectors, and --familiarity no")
        larger = job.selection(labelled=True, option="within")
        known = _within(larger, keys, known)
        keys = larger.keys
    conditions = sorted(set(train.column("condition")))
    about = {"speaker_norm": norm, "target": target, "neutral": job.neutral, "conditions": conditions, "seed": job.seed}
    return {"keys": keys, "settings": settings, "known": known, "about": about}


def run(
    context: Context, *sources: Path, keys: list[str], settings: ClassifierSettings, known: TrainingSet, about: Settings
) -> Product:
    parts = [Rows.of(source, keys, "factors", "features") for source in sources]
    widths = [part.take([0]).table("vectors").shape[1] for part in parts]

    def read(rows: Array) -> list[Array]:
        return [part.take(rows).table("vectors") for part in parts]

    columns = _portable_columns(parts, widths) if settings.backend.across_corpora else None
    vectors = TrainingVectors(tuple(map(cache_key, parts)), len(keys), sum(widths), read, columns)
    system = System.fit(settings, vectors, known, about["seed"], context.cache)

    # With --within, the rows without a label are held out.
    taught = [row for row, label in enumerate(known.labels or keys) if label or settings.backend.across_corpora]
    system = replace(system, trained_on=np.unique(np.concatenate([audio_of(part.take(taught)) for part in parts])))
    made_from = [part.settings | {"width": width} for part, width in zip(parts, widths, strict=True)]
    return Product(
        f"{settings.backend.type} back end of {len(taught)} recordings",
        {"classifier": settings.model_dump(), "vectors": made_from} | about,
        backend_tree(system),
    )


def _settings(job: Job, train: Selection) -> ClassifierSettings:
    """The system's, with the command's options laid over them."""
    config = job.config
    system = job.named("system", config.systems, PLAIN_SYSTEM)
    settings = config.classifier_of(job.options.get("system", PLAIN_SYSTEM))
    if "system" in job.options and len(system.vectors) != len(job.inputs):
        raise UserError(f"the system {job.options['system']} takes the vectors of {' and '.join(system.vectors)}")
    backend = job.named("backend", config.backends, system.backend)
    if backend.obstacle():
        raise UserError(f"the back end {backend.type} {backend.obstacle()}")
    copies = round(len(train) / len({(u.corpus, u.id) for u in train}))
    changes = {
        "backend": backend.for_copies(copies),
        "scaling": job.options.get("scaling", settings.scaling),
        "emphasis": settings.emphasis if "system" in job.options else (0.0,) * len(job.inputs),
    }
    return settings.model_copy(update=changes)


def _ratings(job: Job, train: Selection, settings: ClassifierSettings, norm: str) -> dict[str, list[float]]:
    if not settings.backend.regresses or norm != "none":
        raise UserError("dimensions are learnt by the ridge back end, without speaker normalisation")
    if not train.ratings:
        raise UserError(f"{job.options['data']} rates no dimension, such as arousal or valence")
    return train.ratings


def _labels(job: Job, train: Selection, settings: ClassifierSettings, target: str) -> list[str]:
    labels = train.column(target)
    if len(set(labels) - {""}) < 2 or not (all(labels) or settings.backend.across_corpora):
        hint = f"; for its ratings, give --target {DIMENSIONS}" if train.ratings else ""
        raise UserError(f"{job.options['data']} must give each recording a label, and hold two classes{hint}")
    return labels


def _provenance(train: Selection) -> Provenance:
    """Outside a recipe, a table's `corpus` column says where each recording is from."""
    cells = [dict(u.columns) for u in train]
    corpora = [u.corpus or own.get("corpus", "") for u, own in zip(train, cells, strict=True)]
    return Provenance(
        speakers=[f"{corpus}/{u.speaker}" for corpus, u in zip(corpora, train, strict=True)],
        recordings=[f"{corpus}/{u.id}" for corpus, u in zip(corpora, train, strict=True)],
        corpora=corpora,
        conditions=train.column("condition"),
        votes=[own.get("voice_vote", "") for own in cells],
    )


def _within(larger: Selection, keys: list[str], known: TrainingSet) -> TrainingSet:
    """For the larger set's rows. Its other recordings come without labels."""
    missing = set(keys).difference(larger.keys)
    if missing:
        raise UserError(f"the list of --within must hold all training utterances; it lacks {min(missing)}")

    def spread(values: Sequence, otherwise: object) -> list:
        by_key = dict(zip(keys, values, strict=True))
        return [by_key.get(key, otherwise) for key in larger.keys]

    speakers = Speakers(
        numbers=larger.speaker_numbers if known.speakers.numbers else (),
        neutral=None if known.speakers.neutral is None else spread(known.speakers.neutral, False),
    )
    return known._replace(speakers=speakers, labels=spread(known.labels, ""))


def _portable_columns(parts: list[Rows], widths: list[int]) -> Array:
    """Of the vectors side by side."""
    columns = []
    start = 0
    for part, width in zip(parts, widths, strict=True):
        is_front_ends_own = part.settings.get(FEATURES) and "representation" not in part.settings
        own = FrontEnd.of(part.settings[FEATURES]).portable_columns(width) if is_front_ends_own else np.arange(width)
        columns.append(start + own)
        start += width
    return np.concatenate(columns)
