"""A row's predictions over all of its folds, and the figures that follow from them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from emofactor.arrays import Array, Settings
from emofactor.evaluation import metrics
from emofactor.models import calibration
from emofactor.pipeline.plan import Row
from emofactor.steps.reading import read_tree
from emofactor.steps.scoring import on_classes
from emofactor.text import natural


class Outcome:
    def __init__(self, row: Row, seed: int) -> None:
        self.row, self.task, self.system, self.norm = row, row.task, row.system, row.norm
        self.name, self.label = f"{self.task.name}_{self.system}_{self.norm}", f"{self.system}, {self.norm}"
        self.utterances = [u for fold in row.folds for u in fold.test]
        self.folds = np.array([fold.fold for fold in row.folds for _ in fold.test])
        scored = [read_tree(fold.scores) for fold in row.folds]
        labels = [getattr(u, self.task.target) for u in self.utterances]
        self.classes = sorted({name for fold in scored for name in fold["classes"]}.union(labels))
        self.calibrated = all(fold.calibration for fold in row.folds)
        for fold, tree in zip(row.folds, scored, strict=True):
            tree["scale"] = read_tree(fold.calibration)["scale"] if fold.calibration else 1.0
        self.log_probabilities = calibration.log_softmax(
            np.vstack([tree["scale"] * on_classes(tree, self.classes) for tree in scored])
        )
        self.reference = np.array([self.classes.index(name) for name in labels])
        self.predicted = self.log_probabilities.argmax(axis=1)
        one_corpus = len({u.corpus for u in self.utterances}) == 1
        names = [u.speaker if one_corpus else u.person for u in self.utterances]
        self.speakers = sorted(set(names), key=natural)
        numbers = {name: number for number, name in enumerate(self.speakers)}
        by_speaker = metrics.confusions(
            self.reference, self.predicted, np.array([numbers[name] for name in names]), len(self.classes)
        )
        self.confusion, self.speaker_accuracy = by_speaker.sum(axis=0), metrics.accuracy(by_speaker)
        draws = metrics.resampled(by_speaker, seed)
        self.accuracy_draws, self.uar_draws = metrics.accuracy(draws), metrics.mean_recall(draws)

    @cached_property
    def detection_errors(self) -> tuple[Array, Array]:
        return metrics.detection_errors(self.log_probabilities, self.reference)

    @cached_property
    def reliability(self) -> tuple[Array, Array, Array]:
        return metrics.reliability(np.exp(self.log_probabilities), self.reference)

    @cached_property
    def figures(self) -> Settings:
        several = len(self.speakers) > 1  # one speaker resampled is always the same
        figures = {
            "n": len(self.reference),
            "accuracy": float(metrics.accuracy(self.confusion)),
            "uar": float(metrics.mean_recall(self.confusion)),
            "interval": metrics.interval(self.accuracy_draws) if several else [0.0, 100.0],
            "uar_interval": metrics.interval(self.uar_draws) if several else [0.0, 100.0],
            "eer": metrics.equal_error_rate(*self.detection_errors),
            "recall": {
                c: r
                for c, r in zip(self.classes, metrics.recalls(self.confusion).tolist(), strict=True)
                if not np.isnan(r)
            },
            "calibrated": self.calibrated,
        }
        if self.calibrated:
            confidence, correct, counts = self.reliability
            figures["log_loss"] = metrics.log_loss(self.log_probabilities, self.reference)
            figures["calibration_error"] = 100 * float(np.average(np.abs(confidence - correct), weights=counts))
        if self.task.repeats:
            by_split = metrics.confusions(
                self.reference, self.predicted, np.unique(self.folds, return_inverse=True)[1], len(self.classes)
            )
            figures["spread"] = float(metrics.mean_recall(by_split).std(ddof=1))
        return figures

    def minus(self, other: "Outcome") -> tuple[float, list[float]]:
        """The difference in accuracy on the same recordings, with its interval."""
        spread = (
            metrics.interval(self.accuracy_draws - other.accuracy_draws) if len(self.speakers) > 1 else [-100.0, 100.0]
        )
        return self.figures["accuracy"] - other.figures["accuracy"], spread

    def predictions(self) -> Iterator[list[object]]:
        yield ["utterance", "speaker", "fold", "reference", "predicted", *self.classes]
        columns = (
            self.utterances,
            self.folds.tolist(),
            self.reference,
            self.predicted,
            np.exp(self.log_probabilities).tolist(),
        )
        for u, fold, reference, predicted, scores in zip(*columns, strict=True):
            yield [
                u.id,
                u.speaker,
                fold,
                self.classes[reference],
                self.classes[predicted],
                *(float(f"{score:.6g}") for score in scores),
            ]
