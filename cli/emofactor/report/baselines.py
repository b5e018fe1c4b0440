"""What guessing scores on a task."""

from collections import Counter
from dataclasses import replace

import numpy as np

from emofactor.evaluation import metrics
from emofactor.report.outcome import Outcome
from emofactor.util.arrays import Settings

NOTE = "chance guesses each class equally often; majority answers the commonest class of each fold's training labels."


def records(outcome: Outcome) -> list[Settings]:
    task = outcome.task
    answers = []
    for fold, scored in zip(task.folds, outcome.row.folds, strict=True):
        counts = Counter(fold.train.column(task.target))
        commonest = max(sorted(counts), key=counts.__getitem__)  # in a tie, the first by name
        answers += [outcome.classes.index(commonest)] * len(scored.test.utterances)
    figures = {
        "chance": {"n": len(answers), **metrics.summary(metrics.chance(outcome.confusion))},
        "majority": replace(outcome.trials, predicted=np.array(answers)).figures,
    }
    return [{"task": task.name, "baseline": name, **own} for name, own in figures.items()]
