"""A model's answers on labelled recordings, and all of their figures. `evaluate` and the model cards both use these."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from emofactor.evaluation import intervals, metrics, transfer
from emofactor.evaluation.trials import Trials
from emofactor.util.arrays import Array, Settings

REFUSED = "(refused)"  # the answer for a recording in which no speech was found; it is wrong


@dataclass(frozen=True)
class Answers:
    classes: list[str]
    labels: Array  # each is one of the classes
    speakers: Array
    probabilities: Array  # (recording, class); NaN for a refused recording

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, rows: Array) -> Self:
        return type(self)(self.classes, self.labels[rows], self.speakers[rows], self.probabilities[rows])

    @property
    def scored(self) -> Array:
        return ~np.isnan(self.probabilities[:, 0])

    @property
    def trials(self) -> Trials:
        """Refusal is one more class."""
        return Trials(
            reference=self._reference,
            predicted=np.where(self.scored, self.probabilities.argmax(axis=1), len(self.classes)),
            speakers=np.unique(self.speakers, return_inverse=True)[1],
            recordings=np.arange(len(self)),
            classes=len(self.classes) + 1,
        )

    def figures(self) -> Settings:
        """In percent, but for the log loss. Those of the probabilities are over the recordings that were scored."""
        trials = self.trials
        tested = {name: number for number, name in enumerate(self.classes) if name in self.labels}
        correct = trials.reference == trials.predicted
        figures = trials.figures | {
            "refused": int((~self.scored).sum()),
            "recall": {name: float(metrics.recalls(trials.confusion)[k]) for name, k in tested.items()},
            "recall_interval": {
                name: intervals.of_share(correct[self.labels == name], self.speakers[self.labels == name])
                for name in tested
            },
            "precision": {name: float(metrics.precisions(trials.confusion)[k]) for name, k in tested.items()},
            "confusion": {
                name: dict(zip([*self.classes, REFUSED], trials.confusion[k].astype(int).tolist(), strict=True))
                for name, k in tested.items()
            },
            **self.of_four_emotions(),
        }
        numbered = replace(self, speakers=trials.speakers)  # the jackknife copies them often
        for measure in (Answers.macro_f1, Answers.distress_auc, Answers.calibration_error):
            figures[measure.__name__] = measure(self)
            figures[f"{measure.__name__}_interval"] = intervals.of_measure(
                lambda rows, measure=measure: measure(numbered.where(rows)),  # type: ignore[misc]
                numbered.speakers,
            )
        scored = self.where(self.scored)
        figures["log_loss"] = metrics.log_loss(scored._log_probabilities, scored._reference) if len(scored) else None
        return figures

    def of_four_emotions(self) -> Settings:
        """The mean recall by which models and corpora with different classes are compared."""
        if not set(transfer.FOUR) <= set(self.classes) or not np.isin(self.labels, transfer.FOUR).any():
            return {"uar_four": None, "uar_four_interval": None}
        rows, correct = transfer.four_emotions(self._log_probabilities, self.classes, self.labels)
        correct &= self.scored[rows]
        labels = self.labels[rows]
        return {
            "uar_four": 100 * float(np.mean([correct[labels == name].mean() for name in np.unique(labels)])),
            "uar_four_interval": intervals.of_share(correct, self.speakers[rows], labels),
        }

    def macro_f1(self) -> float:
        return float(metrics.macro_f1(self.trials.confusion))

    def distress_auc(self) -> float | None:
        scored = self.where(self.scored)
        return transfer.distress_auc(scored._log_probabilities, self.classes, scored.labels)

    def calibration_error(self) -> float | None:
        scored = self.where(self.scored)
        return (
            transfer.calibration_error(scored._log_probabilities, self.classes, scored.labels) if len(scored) else None
        )

    @property
    def _reference(self) -> Array:
        return transfer.class_numbers(self.labels, self.classes)

    @property
    def _log_probabilities(self) -> Array:
        return np.log(np.maximum(self.probabilities, 1e-300))
