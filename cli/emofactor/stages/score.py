"""A score for each recording and class."""

from pathlib import Path

import numpy as np

from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import same_features
from emofactor.stages.job import Job
from emofactor.store import archive
from emofactor.store.rows import NO_AUDIO, Rows
from emofactor.system.classifier import ClassifierSettings
from emofactor.system.system import Scores, System
from emofactor.util.arrays import Settings
from emofactor.util.component import validated
from emofactor.util.errors import UserError

SCORE_ARRAYS = "classes", "scores", "familiarity", "in_training"


def facts(job: Job) -> Settings:
    settings = archive.read_header(job.inputs[0], "backend").settings
    if "classifier" not in settings:
        raise UserError(f"{job.inputs[0]} does not state its settings; make it again with train-backend")
    classifier = validated(ClassifierSettings, settings["classifier"])
    norm = settings["speaker_norm"] if classifier.speaker_scaling else "none"
    if norm == "none":
        return {"settings": classifier, "keys": job.keys(), "speakers": NOBODY}
    if "data" not in job.options:
        raise UserError(f"{job.inputs[0]} normalises by speaker ({norm}), so it needs --data")
    test = job.selection(labelled=norm == "enrolled")
    return {"settings": classifier, "keys": test.keys, "speakers": job.speakers(test, norm)}


def run(
    context: Context,
    backend: Path,
    *sources: Path,
    settings: ClassifierSettings,
    keys: list[str] | None,
    speakers: Speakers,
) -> Product:
    header, tree = archive.read(backend, "backend")
    if len(sources) != len(expected := header.settings["vectors"]):
        raise UserError(f"{backend} takes {len(expected)} file(s) of vectors, not {' and '.join(map(str, sources))}")
    keys = keys or Rows.of(sources[0], None).keys
    parts = [Rows.of(source, keys, "factors", "features") for source in sources]
    for rows, wanted in zip(parts, expected, strict=True):
        same_features(backend, wanted, rows.source, rows.settings)
        found = rows.settings | {"width": rows.shapes.get("vectors", [0])[0]}
        for name in ("width", "representation", "model", "speaker_norm"):
            if name in found and name in wanted and found[name] != wanted[name]:
                raise UserError(f"{backend} was trained on other vectors than {rows.source}: their {name} differs")
    system, index, blocks = System(settings, tree), parts[0].index(), speakers.blocks(len(keys))
    scored = [
        system.score([part.take(rows).table("vectors") for part in parts], speakers.take(rows)) for rows in blocks
    ]
    order = np.argsort(np.concatenate(blocks))
    raw, familiarity = (
        np.concatenate([getattr(own, name) for own in scored])[order] for name in ("raw", "familiarity")
    )
    seen = np.isin(index["audio"], tree.get("trained_on", NO_AUDIO))
    return Product(
        f"scores of {len(keys)} recordings",
        {"speaker_norm": header.settings["speaker_norm"]},
        index | {"classes": system.classes, "scores": raw, "familiarity": familiarity, "in_training": seen},
    )


def read_scores(path: Path, keys: list[str] | None = None) -> tuple[Scores, int]:
    """The scores, and how many of them are of audio that the system learnt from."""
    rows = [place.start for place in Rows.of(path, keys, "scores").places]
    with archive.open_hdf5(path) as file:
        tree = {name: archive.values(archive.member(file, name)) for name in SCORE_ARRAYS if name in file}
    scores = tree.get("scores", np.zeros((0, 0)))
    if not 0 < len(tree.get("classes", ())) == scores.shape[1] or not np.isfinite(scores).all():
        raise UserError(f"{path} must hold a finite score for each of its 'classes'")
    weights = tree.get("familiarity", np.ones(len(scores)))
    return Scores(list(tree["classes"]), scores[rows], weights[rows]), int(np.sum(tree.get("in_training", 0)))
