"""All that the report says of a task of ratings, such as arousal and valence."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from emofactor.evaluation import agreement
from emofactor.recipe.changed import behind_row
from emofactor.recipe.plan import Plan, Row
from emofactor.report import provenance
from emofactor.report.figures import MAX_POINTS, Plot, system_colours
from emofactor.report.outcome import PREFERRED, held_out
from emofactor.report.table import Table
from emofactor.util.arrays import Settings
from emofactor.util.drawing import new_figure

BASELINE = "training mean"
NOTE = (
    "CCC is Lin's concordance correlation: 1 for equal values, 0 for none. RMSE is in the ratings' own units."
    " Each recording is scored alone (speaker normalisation none)."
    f" An interval needs {agreement.MIN_SPEAKERS} speakers."
)


class Rated:
    """A row's ratings over all of its folds."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.file = f"predictions/{row.task.name}_{row.system}_{row.norm}.csv"
        self.dimensions = row.task.dimensions
        self.tested = [(fold.fold, u) for fold in row.folds for u in fold.test.utterances]
        predicted = []
        means = []
        for fold in row.folds:
            scores = held_out(fold.scores, fold.test.utterances)
            columns = dict(zip(scores.classes, scores.raw.T, strict=True))
            predicted.append(np.array([columns[d] for d in self.dimensions]).T)
            training_ratings = fold.training.utterances.ratings
            means += [[np.nanmean(training_ratings[d]) for d in self.dimensions]] * len(scores.raw)
        # Each is (utterance, dimension).
        ratings = [dict(u.dimensions) for _, u in self.tested]
        self.reference = np.array([[own.get(d, np.nan) for d in self.dimensions] for own in ratings])
        self.predicted = np.vstack(predicted)
        self.means = np.array(means)  # the baseline's answers

    def figures(self, baseline: bool = False) -> Iterator[Settings]:
        speakers = np.array([u.speaker_id for _, u in self.tested])
        answers = self.means if baseline else self.predicted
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
        task = rows[0].task
        synthetic = provenance.is_synthetic(plan, task)
        self.rated = [Rated(row) for row in rows]
        changes = {row.system: behind_row(plan, row) for row in rows}
        self.records = [
            {
                "task": task.name,
                "system": rated.row.system,
                "speaker_norm": rated.row.norm,
                **figures,
                "predictions": rated.file,
                "folds": task.protocol,
                "trained_on": provenance.trained_on(plan, rated.row),
                "synthetic": synthetic,
                "changed_settings": {change.key: change.value for change in changes[rated.row.system]},
                "seed": plan.experiment.seed,
            }
            for rated in self.rated
            for figures in rated.figures()
        ]
        guesses = [
            {"system": BASELINE, **figures, "interval": None} for figures in self.rated[0].figures(baseline=True)
        ]
        listed = sorted(self.records + guesses, key=lambda record: record["dimension"])
        self.table = Table(
            name=task.name,
            title=f"{task.name} (SYNTHETIC voices)" if synthetic else task.name,
            header=["system", "dimension", "n", "CCC (95% interval)", "Pearson's r", "RMSE"],
            rows=[_cells(record) for record in listed],
            keys=2,
            changed=[changes.get(record["system"], []) for record in listed],
            notes=[f"Folds: {task.protocol}.", NOTE],
            remarks=list(dict.fromkeys(note for row in rows for note in provenance.corpus_notes(plan, row))),
        )
        untested = {name for fold in task.folds for name in fold.test.ratings}.difference(task.dimensions)
        if untested:
            self.table.remarks.append(
                f"Not tested, as a fold has no rating to learn from: {', '.join(sorted(untested))}."
            )
        shown = min(self.rated, key=_preference)
        self.plots = [
            Plot(
                task=task.name,
                name=f"{task.name}-{column + 1}",
                caption=f"{name}, by {shown.row.system}",
                figure=_scatter(shown, column, system_colours(plan.config.systems)[shown.row.system]),
            )
            for column, name in enumerate(shown.dimensions)
        ]


def _preference(rated: Rated) -> int:
    system = rated.row.system
    return PREFERRED.index(system) if system in PREFERRED else len(PREFERRED)


def _cells(record: Settings) -> list[str]:
    interval = " ({:.2f} to {:.2f})".format(*record["interval"]) if record["interval"] else ""
    figures = [f"{record['ccc']:.2f}{interval}", f"{record['pearson']:.2f}", f"{record['rmse']:.3g}"]
    return [record["system"], record["dimension"], str(record["n"]), *(cell.replace("-", "−") for cell in figures)]


def _scatter(rated: Rated, column: int, colour: str) -> Figure:
    name = rated.dimensions[column]
    reference = rated.reference[:, column]
    step = math.ceil(len(reference) / MAX_POINTS)
    figure = new_figure()
    axes = figure.subplots()
    diagonal = [np.nanmin(reference), np.nanmax(reference)]
    axes.plot(diagonal, diagonal, ":", color="grey")
    axes.scatter(reference[::step], rated.predicted[::step, column], s=8, color=colour, alpha=0.6, linewidths=0)
    axes.set(xlabel=f"reference {name}", ylabel=f"predicted {name}")
    return figure
