"""The plots of the report."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from emofactor.evaluation.outcome import Outcome
from emofactor.pipeline.plan import Plan
from emofactor.report.drawing import colour, new_figure
from emofactor.steps.reading import read_vectors

# Plots have room for a few rows. They are taken in this fixed order, never by their accuracy.
PREFERRED = ("encoder", "light", "ef-gb", "smile-svm", "twolevel-crf", "universal-crf", "ivector-crf")
MAX_LINES, MAX_SPEAKER_NAMES, MAX_POINTS, MAX_NUMBERED_CLASSES = 6, 30, 1_500, 10
DET_PERCENTS = np.array([0.2, 1, 2, 5, 10, 20, 40, 60, 80])


def for_task(plan: Plan, outcomes: list[Outcome]) -> Iterator[tuple[str, str, Figure]]:
    """(name, caption, figure)"""
    ranked = sorted(outcomes, key=lambda o: (o.norm == "enrolled", (*PREFERRED, o.system).index(o.system)))
    shown = ranked[:MAX_LINES]
    yield "confusion", "Confusions, in percent of each true class", _confusions(shown[:4])
    yield "speakers", "Accuracy by speaker", _by_speaker(shown)
    yield "det", "DET curves: every recording is a trial for every class", det_curves({o.label: o for o in shown})
    if calibrated := [o for o in ranked if o.calibrated][:MAX_LINES]:
        yield "reliability", "Reliability; a marker's area shows its share of the recordings", _reliability(calibrated)
    for outcome in reversed(outcomes):
        if outcome.system == "ef-gb" and not outcome.task.unit:
            yield (
                "factors",
                f"Emotion factors of the test recordings ({outcome.norm}), on two principal axes",
                _factor_map(plan, outcome),
            )
            break


def _confusions(outcomes: list[Outcome]) -> Figure:
    columns = min(2, len(outcomes))
    figure = new_figure(6, 5.6 if len(outcomes) != 2 else 3.2)
    grid = figure.subplots(-(-len(outcomes) // columns), columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, outcome in zip(grid, outcomes, strict=False):
        shares = 100 * outcome.confusion / np.maximum(outcome.confusion.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100)
        ticks = np.arange(len(shares)) + 0.5
        axes.set_xticks(ticks, outcome.classes, rotation=45, ha="right")
        axes.set(yticks=ticks, yticklabels=outcome.classes, ylim=(len(shares), 0), title=outcome.label)
        for row, column in np.argwhere(shares >= 0.5) if len(shares) <= MAX_NUMBERED_CLASSES else ():
            ink = "white" if shares[row, column] > 55 else "black"
            axes.text(
                ticks[column],
                ticks[row],
                f"{shares[row, column]:.0f}",
                ha="center",
                va="center",
                color=ink,
                size=8,
                in_layout=False,
            )
    for axes in grid[len(outcomes) :]:
        axes.set_visible(False)
    figure.supxlabel("predicted", size=9)
    return figure


def _by_speaker(outcomes: list[Outcome]) -> Figure:
    figure, speakers = new_figure(), outcomes[0].speakers
    axes = figure.subplots()
    for index, outcome in enumerate(outcomes):
        places = np.arange(len(speakers)) + 0.6 * (index / len(outcomes) - 0.4)
        axes.plot(
            places, outcome.speaker_accuracy, "osD^vP"[index], markersize=4, color=colour(index), label=outcome.label
        )
    if len(speakers) <= MAX_SPEAKER_NAMES:
        axes.set_xticks(range(len(speakers)), [name[:16] for name in speakers], rotation=90)
    axes.set(xlabel="speaker", ylabel="accuracy (%)", ylim=(-2, 102))
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def det_curves(outcomes: dict[str, Outcome]) -> Figure:
    figure, ticks = new_figure(), ndtri(DET_PERCENTS / 100)
    axes, labels = figure.subplots(), [f"{percent:g}" for percent in DET_PERCENTS]
    for index, (label, outcome) in enumerate(outcomes.items()):
        false_alarms, misses = ndtri(np.clip(outcome.detection_errors, 1e-4, 1 - 1e-4))
        axes.plot(
            false_alarms, misses, color=colour(index), linewidth=1.3, label=f"{label}: EER {outcome.figures['eer']:.1f}"
        )
    axes.set(
        xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, xlim=ticks[[0, -1]], ylim=ticks[[0, -1]]
    )
    axes.set(xlabel="false alarms (%)", ylabel="misses (%)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    return figure


def _reliability(outcomes: list[Outcome]) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for index, outcome in enumerate(outcomes):
        confidence, correct, counts = outcome.reliability
        axes.plot(
            confidence,
            correct,
            color=colour(index),
            linewidth=1,
            label=f"{outcome.label}: log loss {outcome.figures['log_loss']:.2f}",
        )
        axes.scatter(confidence, correct, 200 * counts / counts.sum(), color=colour(index))
    axes.set(xlabel="stated probability", ylabel="share correct")
    figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    return figure


def _factor_map(plan: Plan, outcome: Outcome) -> Figure:
    name = plan.settings["systems"][outcome.system]["vectors"][0]
    folds = [
        read_vectors(plan.chains.vectors(name, fold.training, fold.test, outcome.norm, ""))
        for fold in outcome.row.folds
    ]
    # A fold whose training lacks a class has other axes, and is left off the map.
    widest = max(fold.shape[1] for fold in folds)
    kept = np.concatenate([np.full(len(fold), fold.shape[1] == widest) for fold in folds])
    factors = np.vstack([fold for fold in folds if fold.shape[1] == widest])
    factors = np.pad(factors - factors.mean(axis=0), ((0, 0), (0, 1)))  # two classes give only one factor
    step = -(-len(factors) // MAX_POINTS)
    points, reference = (
        (factors @ np.linalg.eigh(factors.T @ factors)[1][:, :-3:-1])[::step],
        outcome.reference[kept][::step],
    )
    figure = new_figure()
    axes = figure.subplots()
    groups = [points[reference == index] for index in range(len(outcome.classes))]
    dots = [
        axes.scatter(own[:, 0], own[:, 1], s=9, color=colour(i), alpha=0.7, linewidths=0)
        for i, own in enumerate(groups)
    ]
    axes.set(xlabel="first axis", ylabel="second axis")
    figure.legend(dots, outcome.classes, loc="outside upper center", ncols=4, markerscale=2)
    return figure
