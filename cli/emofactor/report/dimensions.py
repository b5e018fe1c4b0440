"""All that the report says of a task of ratings, such as arousal and valence."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from emofactor.evaluation import agreement
from emofactor.recipe.plan import Plan, Row
from emofactor.report import provenance
from emofactor.report.figures import MAX_POINTS, Plot
from emofactor.report.outcome import PREFERRED, held_out
from emofactor.report.table import Table
from emofactor.util.arrays import Settings
from emofactor.util.drawing import colour, new_figure

BASELINE = "training mean"
NOTE = (
    "CCC is Lin's concordance correlation: 1 for equal values, 0 for none. RMSE is in the ratings' own units."
    " Each recording is scored alone (speaker normalisation none)."
    f" An interval needs {agreement.MIN_SPEAKERS} speakers."
)


class Rated:
    """A row's ratings over all of its folds."""

    def __init__(self, row: Row) -> None:
        self.row, self.file = row, f"predictions/{row.task.name}_{row.system}_{row.norm}.csv"
        self.tested = [(fold.fold, u) for fold in row.folds for u in fold.test.utterances]
        self.dimensions = row.task.dimensions
        self.reference = np.array(
            [[dict(u.dimensions).get(d, np.nan) for d in self.dimensions] for _, u in self.tested]
        )
        predicted, means = [], []
        for fold in row.folds:
            scores, taught = held_out(fold.scores, fold.test.utterances), fold.training.utterances.ratings
            columns = dict(zip(scores.classes, scores.raw.T, strict=True))
            predicted.append(np.array([columns[d] for d in self.dimensions]).T)
            means += [[np.nanmean(taught[d]) for d in self.dimensions]] * len(scores.raw)
        self.predicted, self.means = np.vstack(predicted), np.array(means)

    def figures(self, baseline: bool = False) -> Iterator[Settings]:
        speakers, answers = np.array([u.person for _, u in self.tested]), self.means if baseline else self.predicted
        for name, reference, predicted in zip(self.dimensions, self.reference.T, answers.T, strict=True):
            rated = ~np.isnan(reference)
            yield {"dimension": name} | agreement.figures(reference[rated], predicted[rated], speakers[rated])

    def predictions(self) -> Iterator[list[object]]:
        yield [
            "utterance",
            "speaker",
            "fold",
            *(f"{d}_{side}" for d in self.dimensions for side in ("reference", "predicted")),
        ]
        for (fold, u), pairs in zip(self.tested, np.stack([self.reference, self.predicted], axis=2), strict=True):
            yield [u.id, u.speaker, fold, *("" if np.isnan(value) else float(f"{value:.6g}") for value in pairs.flat)]


class DimensionSection:
    def __init__(self, plan: Plan, rows: list[Row]) -> None:
        task, self.rated = rows[0].task, [Rated(row) for row in rows]
        self.records = [
            {"task": task.name, "system": own.row.system, "speaker_norm": own.row.norm, **figures}
            | {"predictions": own.file, "folds": task.protocol, "trained_on": provenance.trained_on(plan, own.row)}
            | {"synthetic": provenance.is_synthetic(plan, task), "seed": plan.experiment.seed}
            for own in self.rated
            for figures in own.figures()
        ]
        guesses = [
            {"system": BASELINE, **figures, "interval": None} for figures in self.rated[0].figures(baseline=True)
        ]
        self.table = Table(
            task.name,
            task.name + " (SYNTHETIC voices)" * provenance.is_synthetic(plan, task),
            ["system", "dimension", "n", "CCC (95% interval)", "Pearson's r", "RMSE"],
            [_cells(record) for record in sorted(self.records + guesses, key=lambda record: record["dimension"])],
            [f"Folds: {task.protocol}.", NOTE],
            list(dict.fromkeys(note for row in rows for note in provenance.corpus_notes(plan, row))),
        )
        if untaught := {name for fold in task.folds for name in fold.test.ratings}.difference(task.dimensions):
            self.table.remarks.append(
                f"Not tested, as a fold has no rating to learn from: {', '.join(sorted(untaught))}."
            )
        shown = min(self.rated, key=lambda own: (*PREFERRED, own.row.system).index(own.row.system))
        self.plots = [
            Plot(task.name, f"{task.name}-{column + 1}", f"{name}, by {shown.row.system}", _scatter(shown, column))
            for column, name in enumerate(shown.dimensions)
        ]


def _cells(record: Settings) -> list[str]:
    interval = " ({:.2f} to {:.2f})".format(*record["interval"]) if record["interval"] else ""
    figures = [f"{record['ccc']:.2f}{interval}", f"{record['pearson']:.2f}", f"{record['rmse']:.3g}"]
    return [record["system"], record["dimension"], str(record["n"]), *(cell.replace("-", "−") for cell in figures)]


def _scatter(rated: Rated, column: int) -> Figure:
    figure, step, name = new_figure(), -(-len(rated.tested) // MAX_POINTS), rated.dimensions[column]
    axes, reference = figure.subplots(), rated.reference[:, column]
    axes.plot(ends := [np.nanmin(reference), np.nanmax(reference)], ends, ":", color="grey")
    axes.scatter(reference[::step], rated.predicted[::step, column], s=8, color=colour(1), alpha=0.6, linewidths=0)
    axes.set(xlabel=f"reference {name}", ylabel=f"predicted {name}")
    return figure
