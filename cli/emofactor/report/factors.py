"""The emotion factors of held-out test recordings, and each class's mean."""

import numpy as np

from emofactor.recipe.plan import Plan
from emofactor.report.outcome import Outcome
from emofactor.report.table import NO_FIGURE, Table
from emofactor.store import archive, hdf5
from emofactor.store.rows import Rows
from emofactor.util.arrays import Settings


class Factors:
    """Of one row. Each fold's recordings are measured along the emotion matrix of that fold's training labels."""

    def __init__(self, plan: Plan, outcome: Outcome) -> None:
        self.outcome = outcome
        self.representation = plan.config.systems[outcome.system].vectors[0]
        folds = []
        for fold in outcome.row.folds:
            space = plan.chains.model(self.representation, fold.training)
            assert space
            with archive.opened(space) as file:
                axes = list(map(str, hdf5.values(file["axes"])))
            path = plan.chains.vectors(self.representation, fold.training, fold.test, outcome.norm, "")
            vectors = Rows.of(path, fold.test.utterances.keys).table("vectors")
            folds.append((dict(zip(axes, vectors.T, strict=False)), len(vectors)))
        self.axes = sorted({axis for columns, _ in folds for axis in columns})
        # (recording, axis). A fold whose training lacks a class has no factor for it.
        self.vectors = np.vstack(
            [np.array([columns.get(axis, np.full(count, np.nan)) for axis in self.axes]).T for columns, count in folds]
        )

        # The classes in the order of their factors, and then the origin, which has none.
        tested = {outcome.classes[index]: outcome.reference == index for index in np.unique(outcome.reference)}
        self.classes = sorted(tested, key=lambda name: (name not in self.axes, name))
        self.counts = [int(tested[name].sum()) for name in self.classes]
        known = np.ma.masked_invalid(self.vectors.astype(float))
        self.means = np.array([known[tested[name]].mean(axis=0).filled(np.nan) for name in self.classes])

    def record(self) -> Settings:
        means = [[None if np.isnan(value) else value for value in row] for row in self.means.tolist()]
        return {
            "task": self.outcome.task.name,
            "system": self.outcome.system,
            "speaker_norm": self.outcome.norm,
            "classes": self.classes,
            "factors": self.axes,
            "means": means,
            "n": self.counts,
        }

    def table(self) -> Table:
        outcome = self.outcome
        cells = [
            [NO_FIGURE if np.isnan(mean) else f"{mean:.2f}".replace("-", "−") for mean in row] for row in self.means
        ]
        return Table(
            name=f"{outcome.task.name}-{self.representation}-means",
            title=f"{outcome.task.name}: each class's mean emotion factors ({outcome.label})",
            header=["class", "n", *self.axes],
            rows=[[name, str(count), *row] for name, count, row in zip(self.classes, self.counts, cells, strict=True)],
            notes=[f"Held-out test recordings; a column is a factor. Folds: {outcome.task.protocol}."],
            changed=[outcome.changes] * len(self.classes),
        )


def of_task(plan: Plan, outcomes: list[Outcome]) -> list[Factors]:
    """Once for each representation and speaker normalisation, from the first system that takes them as they are."""
    first: dict[tuple[str, str], Outcome] = {}
    for outcome in outcomes:
        system = plan.config.systems[outcome.system]
        takes_factors = [entry.learns for entry in plan.config.representations_of(outcome.system)] == ["emotion-space"]
        if takes_factors and not system.speaker_scaling and outcome.norm != "adaptive" and not outcome.task.unit:
            first.setdefault((system.vectors[0], outcome.norm), outcome)
    return [Factors(plan, outcome) for outcome in first.values()]


def drawn(factors: list[Factors]) -> list[Factors]:
    """For each representation, its last speaker normalisation: pooled, as in the paper, where that ran."""
    return list({own.representation: own for own in factors}.values())
