"""Adapting a saved model to a user's recordings, with their labels or without."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from emofactor.data.emotions import as_class
from emofactor.data.selection import audio_number
from emofactor.data.utterance import DIMENSIONS, Utterance
from emofactor.inference.listening import listen
from emofactor.inference.model import Model
from emofactor.models import adaptation
from emofactor.models.adaptation import Correction
from emofactor.models.factors import FactorModel
from emofactor.store import archive
from emofactor.system.stored import model_tree
from emofactor.system.system import System
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError, raise_all
from emofactor.util.resources import model_file

MIN_POOL = 40  # segments
ONE_SPEAKER = (
    "these recordings seem to hold one speaker, whose mood adapting would subtract;"
    " add other speakers' recordings, or label some, or make a profile with 'emofactor enroll'."
    " If they are of several speakers, list them in a table with a speaker column"
)


@dataclass(frozen=True)
class Adapted:
    system: System
    account: list[str]  # what it assumed and changed


def adapt(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    """By their labels, if any have one."""
    model.require_factors("adapt")
    labelled = [u._replace(emotion=as_class(u.emotion, model.emotions)) for u in recordings if u.emotion]
    if not labelled:
        return _without_labels(model, recordings, nj)
    adapted = _with_labels(model, labelled, nj)
    for label in sorted({u.emotion for u in recordings}):
        taken_for = as_class(label, model.emotions)
        if taken_for != label:
            adapted.account.append(f"The label '{label}' was taken for the model's '{taken_for}'.")
    if len(labelled) < len(recordings):
        adapted.account.append(f"{len(recordings) - len(labelled)} recordings have no label, and were not used.")
    return adapted


def save(model: Model, adapted: Adapted, output: Path) -> None:
    """An ordinary model: the old one's arrays, and one more correction."""
    tree = {"none": model_tree(adapted.system)}
    if model.rater:
        tree[DIMENSIONS] = model_tree(model.rater)
    history = [*model.settings.get("adapted", []), " ".join(adapted.account[:2])]
    header = archive.Header("model", "", model.settings | {"adapted": history}, f"{model.description}, adapted")
    archive.write(output, header, tree)


def _with_labels(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    pool = listen(model.system, recordings, nj, whole=True)
    if not pool.examples:
        raise_all("none of the labelled recordings can be used", pool.unusable)
    labels = [example.utterance.emotion for example in pool.examples]
    names = [example.utterance.speaker.casefold() for example in pool.examples]
    digests = np.array([audio_number(example.utterance.digest) for example in pool.examples], np.uint64)
    is_new = ~np.isin(digests, model.system.trained_on)
    if not is_new.any():
        raise UserError(
            f"{model.path} has learnt from all of these recordings already, so they can neither teach it nor test it;"
            " give new ones, or adapt the model that it was made from"
        )
    decide = partial(pool.decisions, model.system)
    known = adaptation.Labelled(pool.scores, pool.inputs, labels, names if all(names) else None, decide, is_new)
    correction, trial = adaptation.with_labels(known, model.emotions)

    tested = "them" if is_new.all() else f"the {is_new.sum()} that the model had not learnt from"
    folds = "by speaker" if trial.by_speaker else "with speakers SHARED between the folds, so it is optimistic"
    measured = (
        f"Mean recall on {tested}: {100 * trial.before:.1f} before, {100 * trial.after:.1f} after"
        f" (cross-validated {folds})."
    )
    if not trial.accepted:
        raise UserError(f"no model was made, because it would be worse. {measured} More labels may help")
    counts = ", ".join(f"{name} {count}" for name, count in sorted(Counter(labels).items()))
    account = [
        f"Learnt from {len(labels)} labelled recordings: {counts}.",
        measured,
        *_notes_on_classes(model, correction, set(labels)),
        *(f"Left out {problem}" for problem in pool.unusable),
    ]
    # Labels of several classes change the scores so much that the old factor model no longer describes them.
    system = _corrected(model, correction, model.system.factors if len(set(labels)) == 1 else None)
    return Adapted(replace(system, trained_on=np.union1d(system.trained_on, digests)), account)


def _notes_on_classes(model: Model, correction: Correction, labels: set[str]) -> list[str]:
    notes = []
    added = [name for name in correction.classes if name not in model.emotions]
    unseen = [name for name in model.emotions if name not in labels]
    if added:
        notes.append(f"New classes: {', '.join(added)}.")
    if unseen:
        notes.append(f"You labelled no recording as {', '.join(unseen)}, so it will say these less often.")
    if len(labels) == 1:
        notes.append("Labels of one class cannot measure that loss. Label some of the others too, if you can.")
    return notes


def _without_labels(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    """Estimates the source factor, and folds it into the scores."""
    names = {u.speaker.casefold() for u in recordings}
    if len(names) == 1 and names != {""}:
        raise UserError(ONE_SPEAKER)
    pool = listen(model.system, recordings, nj, whole=False)
    scores = pool.scores
    if len(scores) < MIN_POOL:
        raise UserError(
            f"no recording has a label, and there is too little speech to adapt without labels: {len(scores)} segments,"
            f" and the least is {MIN_POOL}. Fill in the 'emotion' column of a table, or give more recordings"
        )
    if "" in names:
        variety = Model(model_file("general", packaged=True)).system.variety
        if variety and variety.is_one_speaker(np.array([example.functionals for example in pool.examples])):
            raise UserError(ONE_SPEAKER)

    assert model.system.factors
    places = [example.utterance for example in pool.examples]
    speakers = [(u.speaker.casefold() or u.path, u.channel) for u in places]
    estimate = model.system.factors.estimate(scores, speakers, pool.conversation.mean())
    mapping, factors = model.system.factors.for_source(estimate)
    no_weights = np.zeros((pool.inputs.shape[1], len(model.emotions)), np.float32)
    correction = Correction(model.emotions, mapping.weights, no_weights, mapping.bias)

    mix = estimate.hypothesis.mix
    kind = mix.name if mix.emotion is None else mix.name.format(model.emotions[mix.emotion])
    account = [
        f"There are no labels, so the source factor was estimated from {len(scores)} segments of"
        f" {len({u.path for u in places})} file(s). They are best explained as {kind}.",
        f"Their emotions before: {_shares(model, pool.decisions(model.system))}."
        f" After: {_shares(model, mapping.score(scores).argmax(axis=1))}.",
        "Without labels nothing shows whether that is right. Label a few (--suggest), and run 'emofactor evaluate'.",
        *(f"Nothing to learn from in {problem}" for problem in pool.unusable),
    ]
    return Adapted(_corrected(model, correction, factors), account)


def _shares(model: Model, decisions: Array) -> str:
    shares = np.bincount(decisions, minlength=len(model.emotions)) / len(decisions)
    return ", ".join(f"{name} {share:.0%}" for name, share in zip(model.emotions, shares, strict=True))


def _corrected(model: Model, correction: Correction, factors: FactorModel | None) -> System:
    return replace(
        model.system,
        corrections=[*model.system.corrections, correction],
        fitted_factors=factors,
        neutral=correction.classes.index(model.neutral) if model.neutral in correction.classes else None,
    )
