"""Scores without their source and speaker factors: the speaker normalisations `adaptive` and `enrolled`."""

from pathlib import Path

import numpy as np

from emofactor.models.factor_fitting import assumed_factors
from emofactor.models.factors import Enrolment, FactorModel
from emofactor.models.speaker_norm import Speakers, references
from emofactor.stages.context import Context, Product
from emofactor.stages.job import Job
from emofactor.stages.score import read_scores
from emofactor.store import archive
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError
from emofactor.util.records import from_tree


def facts(job: Job) -> Settings:
    norm = job.options.get("speaker_norm", "adaptive")
    if norm not in ("adaptive", "enrolled"):
        raise UserError("the factor model gives the speaker normalisations adaptive and enrolled")
    test = job.selection(labelled=norm == "enrolled")
    return {"keys": test.keys, "speakers": job.speakers(test, norm), "norm": norm, "neutral": job.neutral}


def run(
    context: Context, calibration: Path, source: Path, keys: list[str], speakers: Speakers, norm: str, neutral: str
) -> Product:
    stored = read_scores(source, keys)
    classes = stored.scores.classes
    _, tree = archive.read(calibration, "calibration")
    scores = tree["scale"] * stored.scores.raw
    if "factors" in tree and list(tree["classes"]) == classes:
        factors = from_tree(FactorModel, tree["factors"])
    else:
        factors = assumed_factors(len(classes), classes.index(neutral) if neutral in classes else None)
    if norm == "adaptive":
        log_posteriors = factors.together(scores, speakers.numbers)
    elif factors.neutral is None:
        raise UserError(f"{source} has no class '{neutral}', so its speakers cannot be enrolled")
    else:
        log_posteriors = _enrolled(factors, scores, speakers)
    arrays = {
        "classes": classes,
        "scores": log_posteriors / tree["scale"],  # so that the same calibration serves them
        "familiarity": stored.scores.familiarity,
        "in_training": stored.in_training,
    }
    return Product(f"scores of {len(keys)} recordings", {"speaker_norm": norm}, Rows.of(source, keys).index() | arrays)


def _enrolled(factors: FactorModel, scores: Array, speakers: Speakers) -> Array:
    log_posteriors = np.empty_like(scores)
    for reference in references(speakers.numbers, speakers.neutral or ()):
        enrolment = Enrolment(scores[reference.known].mean(axis=0), len(reference.known))
        log_posteriors[reference.members] = factors.alone(scores[reference.members], enrolment)
    return log_posteriors
