"""A calibrated back end for corpora that it has not seen. Recordings without an emotion are conversation."""

from pathlib import Path

import numpy as np

from emofactor.backends.corpus_ridge import CorpusRidge
from emofactor.data.utterance import CLEAN
from emofactor.features import FrontEnd
from emofactor.models import adaptation, corpus_ridge, familiarity, voices
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import FEATURES, audio_of
from emofactor.stages.job import Job
from emofactor.store.rows import Rows
from emofactor.system.classifier import ClassifierSettings
from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError

CLASSIFIER = ClassifierSettings(
    backend=CorpusRidge(type="corpus-ridge"),
    scaling="none",
    select=0,
    emphasis=(0.0,),
    speaker_scaling=False,
    enrolment_weight=0.5,
)


def facts(job: Job) -> Settings:
    train = job.selection(labelled=True)
    columns = [dict(u.columns) for u in train]
    labels = {
        "emotions": train.column("emotion"),
        "corpora": [u.corpus or own.get("corpus", "") for u, own in zip(train, columns, strict=True)],
        "speakers": train.column("speaker"),
        "degraded": [u.condition != CLEAN for u in train],
        "votes": [own.get("voice_vote", "") for own in columns],
    }
    about = {"speaker_norm": "none", "neutral": job.neutral, "conditions": sorted(set(train.column("condition")))}
    return {"keys": train.keys, "labels": labels, "about": about | {"seed": 0}}


def run(
    context: Context, source: Path, functionals: Path, keys: list[str], labels: Settings, about: Settings
) -> Product:
    rows = Rows.of(source, keys, "features")
    vectors, acted = rows.table("vectors"), np.flatnonzero(np.array(labels["emotions"]) != "")
    if not rows.settings.get(FEATURES):
        raise UserError(f"{source} does not say which front end made it")
    columns = FrontEnd.of(rows.settings[FEATURES]).portable_columns(width := vectors.shape[1])
    backend = corpus_ridge.fit(vectors, **labels, columns=columns, neutral=about["neutral"])
    corpora, people = np.array(labels["corpora"]), np.char.add(labels["corpora"], np.char.add("/", labels["speakers"]))
    tree = {
        "classes": backend["classes"],
        "backend": backend,
        "scaling": {"0": {"mean": np.float32(0), "scale": np.float32(1)}},
        "speaker_priors": {},
        "familiarity": familiarity.fit([vectors[acted]], corpora[acted]),  # as familiar as a corpus left out
        "voices": voices.fit(
            Rows.of(functionals, keys, "features").take(acted).table("vectors"), people[acted].tolist()
        ),
        "trained_on": audio_of(rows),
    }
    if about["neutral"] in (classes := list(backend["classes"])):
        numbers = np.searchsorted(classes, np.array(labels["emotions"])[acted])
        tree |= adaptation.usual_neutral(
            corpus_ridge.score(backend, vectors[acted]), numbers, classes.index(about["neutral"])
        )
    settings = {"classifier": CLASSIFIER.model_dump(), "vectors": [rows.settings | {"width": width}]}
    return Product(f"general back end of {len(keys)} recordings", settings | about, tree)
