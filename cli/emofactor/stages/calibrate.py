"""The scale that turns scores into probabilities, and their factor model, from the scores of held-out speakers."""

from pathlib import Path

import numpy as np

from emofactor.data.selection import Selection
from emofactor.data.utterance import DIMENSIONS
from emofactor.models import calibration
from emofactor.models.factor_fitting import fit_factors
from emofactor.stages.context import Context, Product
from emofactor.stages.job import Job
from emofactor.stages.score import read_scores
from emofactor.store.rows import Rows
from emofactor.util.arrays import Settings, Tree
from emofactor.util.errors import UserError
from emofactor.util.records import to_tree


def facts(job: Job) -> Settings:
    if job.options.get("target") == DIMENSIONS:
        raise UserError("ratings take no calibration")
    if "utterances" in job.options:
        chosen = job.selection(labelled=True)
    else:
        scored = [key for source in job.inputs for key in Rows.of(source, None, "scores").keys]
        chosen = Selection(job.utterances(True, scored))
    labels = chosen.column(job.options.get("target", "emotion"))
    return {
        "known": dict(zip(chosen.keys, labels, strict=True)),
        "speakers": dict(zip(chosen.keys, chosen.speaker_ids, strict=True)),
        "neutral": job.neutral,
    }


def run(context: Context, *sources: Path, known: dict[str, str], speakers: dict[str, str], neutral: str) -> Product:
    listed = [[key for key in Rows.of(source, None, "scores").keys if key in known] for source in sources]
    if not all(listed):
        raise UserError(f"{sources[listed.index([])]} holds none of the listed utterances")
    folds = [read_scores(source, keys).scores for source, keys in zip(sources, listed, strict=True)]
    labels = [known[key] for keys in listed for key in keys]
    classes = sorted(set(labels).union(*(fold.classes for fold in folds)))
    table = np.vstack([fold.on(classes) for fold in folds])
    numbers = np.array([classes.index(name) for name in labels])
    scale = calibration.fit_scale(table, numbers)
    tree: Tree = {"scale": scale}
    who = np.array([speakers[key] for keys in listed for key in keys])
    factors = fit_factors(scale * table, numbers, who, classes.index(neutral) if neutral in classes else None)
    if factors:
        tree |= {"classes": classes, "factors": to_tree(factors)}
    return Product(f"calibration on {len(labels)} recordings", Rows.of(sources[0], None).settings, tree)
