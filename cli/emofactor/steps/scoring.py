"""Stage 6: speaker scaling, back ends, scores and their calibration."""

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.backends import classifier
from emofactor.models import speaker_norm as norms
from emofactor.models.calibration import fit_scale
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
    parts = [read_vectors(rows) for rows in vectors]
    pooled = speakers is not None and neutral is None
    spreads = {str(index): part.var(axis=0) for index, part in enumerate(parts) if pooled}
    _scale_by_speaker(parts, speakers, neutral, spreads, settings)
    return classifier.fit(parts, labels, languages, settings, seed) | {"spreads": spreads}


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
    _scale_by_speaker(parts, speakers, neutral, tree["spreads"], settings)
    return {"utterances": ids, "classes": tree["classes"], "scores": classifier.score(tree, parts, settings)}


def calibrate(context: Context, scores: list[Stored], labels: list[list[str]]) -> Tree:
    """One scale from the scores of training speakers whom the inner folds held out."""
    folds = [read_tree(stored) for stored in scores]
    classes = sorted({name for fold in folds for name in fold["classes"]}.union(*labels))
    table = np.vstack([on_classes(fold, classes) for fold in folds])
    return {"scale": fit_scale(table, np.array([classes.index(name) for fold in labels for name in fold]))}


def on_classes(fold: Tree, classes: list[str]) -> Array:
    """A fold's scores in the columns of `classes`; -inf for those that its back end never saw."""
    table = np.full((len(fold["scores"]), len(classes)), -np.inf)
    table[:, [classes.index(name) for name in fold["classes"]]] = np.where(
        fold["scores"] == classifier.IMPOSSIBLE, -np.inf, fold["scores"]
    )
    return table


def _scale_by_speaker(
    parts: list[Array], speakers: list[int] | None, neutral: list[bool] | None, spreads: Tree, settings: Settings
) -> None:
    if speakers is None:
        return
    references = norms.references(speakers, neutral)
    for index, part in enumerate(parts):
        parts[index] = np.empty_like(part)
        for reference in references:
            own = part[reference.members]
            if neutral is None:
                parts[index][reference.members] = norms.standardised(own, spreads[str(index)])
            else:
                parts[index][reference.members] = norms.relative_to(
                    own, part[reference.known].mean(axis=0), settings["enrolment_weight"]
                )
