"""Adapting a saved model to a user's recordings, with their labels or without."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emofactor.data.emotions import usual_name
from emofactor.data.selection import audio_number
from emofactor.data.utterance import DIMENSIONS, Utterance
from emofactor.inference.listening import Pool, listen
from emofactor.inference.model import Model
from emofactor.models import adaptation
from emofactor.models.adaptation import Correction
from emofactor.store import archive
from emofactor.system.classifier import OneLevel
from emofactor.system.stored import model_tree
from emofactor.system.system import System
from emofactor.util.errors import UserError, raise_all
from emofactor.util.resources import model_file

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
    if not isinstance(model.system.classifier, OneLevel):
        raise UserError(f"{model.path} is a two-level model; adapt general, or a light or encoder model")
    labelled = [u._replace(emotion=_class_of(model, u.emotion)) for u in recordings if u.emotion]
    if not labelled:
        return _without_labels(model, recordings, nj)
    adapted = _with_labels(model, labelled, nj)
    for label in sorted({u.emotion for u in recordings}):
        if label != _class_of(model, label):
            adapted.account.append(f"The label '{label}' was taken for the model's '{_class_of(model, label)}'.")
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


def _class_of(model: Model, label: str) -> str:
    same = [name for name in model.emotions if usual_name(name) == usual_name(label)]
    return label if label in model.emotions or not same else same[0]


def _with_labels(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    pool = listen(model.system, recordings, nj, whole=True)
    raise_all(f"{len(pool.unusable)} of {len(recordings)} labelled recordings cannot be used", pool.unusable)
    labels = [example.utterance.emotion for example in pool.examples]
    names = [example.utterance.speaker.casefold() for example in pool.examples]
    correction, trial = adaptation.with_labels(
        pool.scores, pool.inputs, model.emotions, labels, names if all(names) else None
    )
    counts = ", ".join(f"{name} {count}" for name, count in sorted(Counter(labels).items()))
    folds = "by speaker" if trial.by_speaker else "with speakers SHARED between the folds, so it is optimistic"
    account = [
        f"Learnt from {len(labels)} labelled recordings: {counts}.",
        f"Mean recall on them: {100 * trial.before:.1f} before, {100 * trial.after:.1f} after"
        f" (cross-validated {folds}).",
    ]
    added = [name for name in correction.classes if name not in model.emotions]
    unseen = [name for name in model.emotions if name not in labels]
    if not trial.accepted:
        account.append("That is worse, so the model keeps its old decisions. More labels may help.")
    if added:
        account.append(f"New classes: {', '.join(added)}.")
    if unseen and trial.accepted:
        account.append(f"You labelled no recording as {', '.join(unseen)}, so it will say these less often.")
    digests = np.array([audio_number(example.utterance.digest) for example in pool.examples], np.uint64)
    system = _corrected(model, correction, pool)
    return Adapted(replace(system, trained_on=np.union1d(system.trained_on, digests)), account)


def _without_labels(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    names = {u.speaker.casefold() for u in recordings}
    if len(names) == 1 and names != {""}:
        raise UserError(ONE_SPEAKER)
    pool = listen(model.system, recordings, nj, whole=False)
    if len(pool.examples) >= adaptation.MIN_POOL and "" in names:
        variety = Model(model_file("general", packaged=True)).system.variety
        if variety and variety.is_one_speaker(np.array([example.functionals for example in pool.examples])):
            raise UserError(ONE_SPEAKER)
    correction = adaptation.without_labels(pool.scores, pool.inputs, model.emotions, model.neutral)
    neutral = model.emotions.index(model.neutral)
    before = np.mean(pool.scores.argmax(axis=1) == neutral)
    after = np.mean(correction.apply(pool.scores, pool.inputs).argmax(axis=1) == neutral)
    files = len({example.utterance.path for example in pool.examples})
    account = [
        f"There are no labels, so {len(pool.examples)} segments from {files} file(s) were taken for ordinary speech"
        " of many speakers, four fifths of it neutral.",
        f"They set the baseline and the false-alarm rate. Called {model.neutral}: {before:.0%} before,"
        f" {after:.0%} after.",
        "If much more of your speech is emotional, this hides emotion: label some recordings instead.",
        *(f"Nothing to learn from in {problem}" for problem in pool.unusable),
    ]
    return Adapted(_corrected(model, correction, pool), account)


def _corrected(model: Model, correction: Correction, pool: Pool) -> System:
    """With the usual neutral scores of the pool, so that the adapted model takes profiles."""
    system = replace(model.system, corrections=[*model.system.corrections, correction], usual_neutral=None)
    if model.neutral not in correction.classes:
        return system
    neutral = correction.classes.index(model.neutral)
    scores = correction.apply(pool.scores, pool.inputs)
    called_neutral = scores[scores.argmax(axis=1) == neutral]
    if not len(called_neutral):
        return system
    return replace(system, neutral=neutral, usual_neutral=adaptation.usual_neutral(called_neutral))
