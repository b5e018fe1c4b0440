"""Stage 6: speaker scaling, back ends, scores and their calibration."""

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.backends import classifier
from emofactor.models import calibration
from emofactor.models import speaker_norm as norms
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.steps.context import Context
from emofactor.steps.reading import read_tree, read_vectors


def train(
    context: Context,
    vectors: list[Rows],
    speakers: list[int] | None,
    neutral: list[bool] | None,
    labels: list[str],
    languages: list[str] | None,
    settings: Settings,
    seed: int,
) -> Tree:
    parts, priors = [read_vectors(rows) for rows in vectors], {}
    for index, part in enumerate(parts):
        if speakers is None:
            continue
        if neutral is None:
            priors[str(index)] = part.var(axis=0)
            parts[index] = norms.standardised(part, speakers, priors[str(index)])
        else:
            parts[index] = norms.without_speaker_effects(part, speakers, labels)
            priors[str(index)] = norms.usual_neutral(parts[index], neutral)
    return classifier.fit(parts, labels, languages, settings, seed) | {"speaker_priors": priors}


def score(
    context: Context,
    backend: Stored,
    vectors: list[Rows],
    speakers: list[int] | None,
    neutral: list[bool] | None,
    ids: list[str],
    settings: Settings,
) -> Tree:
    tree, parts = read_tree(backend), [read_vectors(rows) for rows in vectors]
    for index, prior in tree["speaker_priors"].items():
        assert speakers is not None
        part = parts[int(index)]
        if neutral is None:
            parts[int(index)] = norms.standardised(part, speakers, prior)
        else:
            known = np.empty_like(part)
            for reference in norms.references(speakers, neutral):
                known[reference.members] = part[reference.known].mean(axis=0)
            parts[int(index)] = norms.relative_to(part, known, prior, settings["enrolment_weight"])
    return {"utterances": ids, "classes": tree["classes"], "scores": classifier.score(tree, parts, settings)}


def calibrate(context: Context, scores: list[Stored], labels: list[list[str]], classes: list[str]) -> Tree:
    """From the scores of training speakers whom the inner folds held out."""
    table = np.vstack([on_classes(read_tree(stored), classes) for stored in scores])
    return {"scale": calibration.fit_scale(table, np.array([classes.index(name) for fold in labels for name in fold]))}


def on_classes(fold: Tree, classes: list[str]) -> Array:
    """A fold's scores in the columns of `classes`; -inf for those that its back end never saw."""
    table = np.full((len(fold["scores"]), len(classes)), -np.inf)
    possible = np.where(fold["scores"] <= classifier.IMPOSSIBLE, -np.inf, fold["scores"])
    table[:, [classes.index(name) for name in fold["classes"]]] = possible
    return table
