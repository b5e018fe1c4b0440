"""A row's predictions over all of its folds, and the figures that follow from them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from emofactor.data.selection import Selection
from emofactor.evaluation import metrics
from emofactor.evaluation.trials import Trials
from emofactor.recipe.plan import Row
from emofactor.stages.score import read_scores
from emofactor.store import archive
from emofactor.system.changes import Change
from emofactor.system.scores import Scores
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError
from emofactor.util.text import natural

# Where there is room for a few rows, they are taken in this fixed order, never by their accuracy.
PREFERRED = ("encoder", "light", "ef-gb", "smile-svm", "twolevel-crf", "universal-crf", "ivector-crf")


def held_out(path: Path, tested: Selection) -> Scores:
    stored = read_scores(path, tested.keys)
    seen = stored.in_training.sum()
    if seen:
        raise UserError(f"{path}: a model behind it was trained on {seen} of the recordings that it tests")
    return stored.scores


class Outcome:
    def __init__(self, row: Row, changes: Iterable[Change] = ()) -> None:
        self.row = row
        self.changes = list(changes)  # the changed settings that it rests on
        self.task = row.task
        self.system = row.system
        self.norm = row.norm
        self.name = f"{self.task.name}_{self.system}_{self.norm}"
        self.label = f"{self.system}, {self.norm}"
        self.utterances = [u for fold in row.folds for u in fold.test.utterances]
        self.folds = np.array([fold.fold for fold in row.folds for _ in fold.test.utterances])

        scored = [held_out(fold.scores, fold.test.utterances) for fold in row.folds]
        labels = [getattr(u, self.task.target) for u in self.utterances]
        self.classes = sorted({name for fold in scored for name in fold.classes}.union(labels))
        self.calibrated = all(fold.calibration for fold in row.folds)
        scales = [archive.read(f.calibration, "calibration")[1]["scale"] if f.calibration else 1.0 for f in row.folds]
        self.log_probabilities = np.vstack(
            [scores.log_probabilities(scale, self.classes) for scores, scale in zip(scored, scales, strict=True)]
        )
        self.reference = np.array([self.classes.index(name) for name in labels])
        self.predicted = self.log_probabilities.argmax(axis=1)

        one_corpus = len({u.corpus for u in self.utterances}) == 1
        names = [u.speaker if one_corpus else u.speaker_id for u in self.utterances]
        self.speakers = sorted(set(names), key=natural)
        numbers = {name: number for number, name in enumerate(self.speakers)}
        speakers = np.array([numbers[name] for name in names])
        recordings = np.unique([u.key for u in self.utterances], return_inverse=True)[1]
        self.trials = Trials(self.reference, self.predicted, speakers, recordings, len(self.classes))
        self.confusion = self.trials.confusion
        self.speaker_accuracy = metrics.accuracy(self.trials.confusions(speakers))

    @cached_property
    def uar_by_fold(self) -> Array:
        order = {fold.fold: number for number, fold in enumerate(self.row.folds)}
        return metrics.mean_recall(self.trials.confusions(np.array([order[fold] for fold in self.folds])))

    @cached_property
    def detection_errors(self) -> tuple[Array, Array]:
        return metrics.detection_errors(self.log_probabilities, self.reference)

    @cached_property
    def reliability(self) -> tuple[Array, Array, Array]:
        return metrics.reliability(np.exp(self.log_probabilities), self.reference)

    @cached_property
    def figures(self) -> Settings:
        figures = self.trials.figures | {
            "eer": metrics.equal_error_rate(*self.detection_errors),
            "recall": self._by_class(metrics.recalls(self.confusion)),
            "precision": self._by_class(metrics.precisions(self.confusion)),
            "calibrated": self.calibrated,
        }
        if self.calibrated:
            figures["log_loss"] = metrics.log_loss(self.log_probabilities, self.reference)
            figures["calibration_error"] = metrics.calibration_error(*self.reliability)
        if self.task.repeats:
            figures["uar_by_split"] = self.uar_by_fold.tolist()
            figures["spread"] = float(self.uar_by_fold.std(ddof=1))
        return figures

    def _by_class(self, values: Array) -> dict[str, float]:
        return {self.classes[index]: float(values[index]) for index in np.unique(self.reference)}

    def predictions(self) -> Iterator[list[object]]:
        yield ["utterance", "speaker", "fold", "reference", "predicted", *self.classes]
        probabilities = np.exp(self.log_probabilities).tolist()
        for row, (u, fold) in enumerate(zip(self.utterances, self.folds.tolist(), strict=True)):
            reference = self.classes[self.reference[row]]
            predicted = self.classes[self.predicted[row]]
            rounded = [float(f"{probability:.6g}") for probability in probabilities[row]]
            yield [u.id, u.speaker, fold, reference, predicted, *rounded]


def preferred(outcomes: list[Outcome]) -> list[Outcome]:
    """In the order of PREFERRED, then the other systems; enrolled rows come last."""

    def rank(outcome: Outcome) -> tuple[bool, int]:
        place = PREFERRED.index(outcome.system) if outcome.system in PREFERRED else len(PREFERRED)
        return outcome.norm == "enrolled", place

    return sorted(outcomes, key=rank)
