"""A score for each recording and class."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import first_difference, same_features
from emofactor.stages.job import Job
from emofactor.store import archive
from emofactor.store.rows import Rows
from emofactor.system.classifier import ClassifierSettings
from emofactor.system.scores import Scores
from emofactor.system.stored import read_backend
from emofactor.util.arrays import Array, Settings
from emofactor.util.component import validated
from emofactor.util.errors import UserError

SCORE_ARRAYS = "classes", "scores", "familiarity", "in_training"


class StoredScores(NamedTuple):
    scores: Scores
    in_training: Array  # a flag for each: whether the system learnt from its audio


def facts(job: Job) -> Settings:
    backend = job.inputs[0]
    stated = archive.read_header(backend, "backend").settings
    if "classifier" not in stated:
        raise UserError(f"{backend} does not state its settings; make it again with train-backend")
    settings = validated(ClassifierSettings, stated["classifier"])
    norm = stated["speaker_norm"] if settings.speaker_scaling else "none"
    if norm == "none":
        return {"settings": settings, "keys": job.keys(), "speakers": NOBODY}
    if "data" not in job.options:
        raise UserError(f"{backend} normalises by speaker ({norm}), so it needs --data")
    test = job.selection(labelled=norm == "enrolled")
    return {"settings": settings, "keys": test.keys, "speakers": job.speakers(test, norm)}


def run(
    context: Context,
    backend: Path,
    *sources: Path,
    settings: ClassifierSettings,
    keys: list[str] | None,
    speakers: Speakers,
) -> Product:
    header, tree = archive.read(backend, "backend")
    try:
        system = read_backend(settings, tree)
    except (KeyError, TypeError) as error:
        raise UserError(f"{backend} lacks an array that its back end needs ({error!r})") from error
    keys = keys or Rows.of(sources[0], None).keys
    parts = [Rows.of(source, keys, "factors", "features") for source in sources]
    _check_vectors(backend, header.settings["vectors"], parts)

    raw = np.empty((len(keys), len(system.classes)))
    familiarity = np.empty(len(keys))
    for rows in speakers.blocks(len(keys)):
        scores = system.score([part.take(rows).table("vectors") for part in parts], speakers.take(rows))
        raw[rows] = scores.raw
        if settings.backend.across_corpora:  # it is calibrated already, so these are the probabilities of `predict`
            raw[rows] = system.log_posteriors(scores.raw, scores.conversation)
        familiarity[rows] = scores.familiarity
    index = parts[0].index()
    in_training = np.isin(index["audio"], system.trained_on)
    return Product(
        f"scores of {len(keys)} recordings",
        {"speaker_norm": header.settings["speaker_norm"]},
        index | {"classes": system.classes, "scores": raw, "familiarity": familiarity, "in_training": in_training},
    )


def _check_vectors(backend: Path, expected: list[Settings], parts: list[Rows]) -> None:
    if len(parts) != len(expected):
        given = " and ".join(str(part.source) for part in parts)
        raise UserError(f"{backend} takes {len(expected)} file(s) of vectors, not {given}")
    for part, wanted in zip(parts, expected, strict=True):
        same_features(backend, wanted, part.source, part.settings)
        found: Settings = part.settings | {"width": part.shapes.get("vectors", [0])[0]}
        for name in ("width", "representation", "model", "speaker_norm"):
            if name not in found or name not in wanted:
                continue
            if first_difference(found[name], wanted[name]) if name == "representation" else found[name] != wanted[name]:
                raise UserError(f"{backend} was trained on other vectors than {part.source}: their {name} differs")


def read_scores(path: Path, keys: list[str] | None = None) -> StoredScores:
    rows = [place.start for place in Rows.of(path, keys, "scores").places]
    with archive.open_hdf5(path) as file:
        tree = {name: archive.values(archive.member(file, name)) for name in SCORE_ARRAYS if name in file}
    scores = tree.get("scores", np.zeros((0, 0)))
    if not 0 < len(tree.get("classes", ())) == scores.shape[1] or not np.isfinite(scores).all():
        raise UserError(f"{path} must hold a finite score for each of its 'classes'")
    familiarity = tree.get("familiarity", np.ones(len(scores)))
    return StoredScores(
        scores=Scores(list(tree["classes"]), scores[rows], familiarity[rows]),
        in_training=tree.get("in_training", np.zeros(len(scores), bool))[rows],
    )
