"""Speaker scaling, scaling and a back end, on the vectors of one representation or of several."""

from collections.abc import Sequence
from pathlib import Path

from emofactor.data.selection import Selection
from emofactor.data.utterance import DIMENSIONS
from emofactor.models.speaker_norm import Speakers
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import audio_of
from emofactor.stages.job import Job
from emofactor.store.rows import Rows
from emofactor.system import training
from emofactor.system.classifier import ClassifierSettings
from emofactor.system.training import Known
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError
from emofactor.util.memo import remembered

PLAIN_SYSTEM = "light"  # lends its scaling to a back end that is named without a system


def facts(job: Job) -> Settings:
    config, train = job.config, job.selection(labelled=True)
    system = job.named("system", config.systems, PLAIN_SYSTEM)
    settings = config.classifier_of(job.options.get("system", PLAIN_SYSTEM))
    if "system" not in job.options:
        settings = settings.model_copy(update={"emphasis": (0.0,) * len(job.inputs)})
    elif len(system.vectors) != len(job.inputs):
        raise UserError(f"the system {job.options['system']} takes the vectors of {' and '.join(system.vectors)}")
    backend = job.named("backend", config.backends, system.backend)
    if obstacle := backend.obstacle():
        raise UserError(f"the back end {backend.type} {obstacle}")
    conditions = sorted(set(train.column("condition")))
    norm, target = job.options.get("speaker_norm", "none"), job.options.get("target", "emotion")
    origins = (train.people, train.column("id")) if job.options.get("familiarity", True) else None
    known = Known(job.speakers(train, norm if settings.speaker_scaling else "none", training=True), origins=origins)
    if target == DIMENSIONS:
        if not backend.regresses or norm != "none":
            raise UserError("dimensions are learnt by the ridge back end, without speaker normalisation")
        if not train.ratings:
            raise UserError(f"{job.options['data']} rates no dimension, such as arousal or valence")
        known = known._replace(ratings=train.ratings)
    else:
        known = known._replace(
            labels=train.column(target), languages=train.column("language") if system.two_level else None
        )
        if len(set(known.labels)) < 2 or not all(known.labels):
            raise UserError(
                f"{job.options['data']} must give each recording a label, and hold two classes"
                + f"; for its ratings, give --target {DIMENSIONS}" * bool(train.ratings)
            )
    versions = round(len(train) / len({(u.corpus, u.id) for u in train}))
    changes = {"backend": backend.for_copies(versions), "scaling": job.options.get("scaling", settings.scaling)}
    about = {"speaker_norm": norm, "target": target, "neutral": job.neutral, "conditions": conditions, "seed": job.seed}
    settings, keys = settings.model_copy(update=changes), train.keys
    if "within" in job.options:
        if not settings.shares_gram or known.ratings or known.languages or known.origins:
            raise UserError("--within takes one level of ridge on scaled, unselected vectors, and --familiarity no")
        keys, known = _within(job.selection(labelled=True, option="within"), keys, known)
    return {"keys": keys, "settings": settings, "known": known, "about": about}


def _within(larger: Selection, keys: list[str], known: Known) -> tuple[list[str], Known]:
    """The larger set's rows. Its other recordings come without labels."""
    if missing := set(keys).difference(larger.keys):
        raise UserError(f"the list of --within must hold all training utterances; it lacks {min(missing)}")

    def spread(values: Sequence, otherwise: object) -> list:
        own = dict(zip(keys, values, strict=True))
        return [own.get(key, otherwise) for key in larger.keys]

    voices, neutral = known.speakers
    speakers = Speakers(voices and larger.voices, neutral and spread(neutral, False))
    return larger.keys, Known(speakers, spread(known.labels, ""))


def run(
    context: Context, *sources: Path, keys: list[str], settings: ClassifierSettings, known: Known, about: Settings
) -> Product:
    parts = [Rows.of(source, keys, "factors", "features") for source in sources]
    vectors = [rows.settings | {"width": rows.take([0]).table("vectors").shape[1]} for rows in parts]

    def read(rows: Array) -> list[Array]:
        def tables() -> list[Array]:
            return [part.take(rows).table("vectors") for part in parts]

        return remembered("vectors", tables) if len(rows) == len(keys) else tables()

    tree = training.fit(settings, read, (len(keys), sum(part["width"] for part in vectors)), known, about["seed"])
    taught = [part.take(row for row, label in enumerate(known.labels or keys) if label) for part in parts]
    return Product(
        f"{settings.backend.type} back end of {len(taught[0])} recordings",
        {"classifier": settings.model_dump(), "vectors": vectors} | about,
        tree | {"trained_on": audio_of(taught[0], *map(audio_of, taught[1:]))},
    )
