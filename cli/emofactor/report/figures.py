"""The plots of the report."""

import math
import unicodedata
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from emofactor.recipe.plan import Plan
from emofactor.report.outcome import Outcome, preferred
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array
from emofactor.util.drawing import colour, new_figure

MAX_LINES = 6
MAX_SPEAKER_NAMES = 24
MAX_POINTS = 1_500
MAX_NUMBERED_CLASSES = 10  # with more, a confusion matrix has colours only
MAX_SIDE_BY_SIDE = 5  # with more classes, confusion matrices stand below each other
MAX_NAME_WIDTH = 14  # in Latin letters
MARKERS = "osD^vP"  # one for each line
DET_PERCENTS = np.array([0.2, 1, 5, 10, 20, 40, 60, 80])


class Plot(NamedTuple):
    task: str  # empty for a paper's figure
    name: str  # of its files
    caption: str
    figure: Figure


def for_papers(outcomes: dict[tuple[str, str, str], Outcome]) -> list[Plot]:
    curves = {task: o for (task, system, _), o in outcomes.items() if system == "universal-crf" and o.task.repeats}
    caption = "Second paper, Figure 3: DET curves of the universal CRF for each language, shared speakers"
    return [Plot("", "second-figure-3", caption, det_curves(curves))] if curves else []


def for_task(plan: Plan, outcomes: list[Outcome]) -> list[Plot]:
    task = outcomes[0].task.name
    plots = []

    def add(name: str, caption: str, figure: Figure) -> None:
        plots.append(Plot(task, f"{task}-{name}", caption, figure))

    ranked = preferred(outcomes)
    shown = ranked[:MAX_LINES]
    add("confusion", "Confusions, in percent of each true class", _confusions(shown[:4]))
    add("speakers", "Accuracy by speaker", _by_speaker(shown))
    add("det", "DET curves: every recording is a trial for every class", det_curves({o.label: o for o in shown}))
    calibrated = [o for o in ranked if o.calibrated][:MAX_LINES]
    if calibrated:
        add("reliability", "Reliability; a marker's area shows its share of the recordings", _reliability(calibrated))
    with_factors = [o for o in outcomes if o.system == "ef-gb" and not o.task.unit]
    if with_factors:
        outcome = with_factors[-1]
        caption = f"Emotion factors of the test recordings ({outcome.norm}), on two principal axes"
        add("factors", caption, _factor_map(plan, outcome))
    return plots


def _width(text: str) -> int:
    """In Latin letters. An East Asian one is as wide as two."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _short(name: str) -> str:
    """Cut out the middle of a long name, because names tend to differ at their ends."""
    room = MAX_NAME_WIDTH * len(name) // max(_width(name), 1)
    if len(name) <= room:
        return name
    head = room // 2
    tail = (room - 1) // 2
    return f"{name[:head]}…{name[-tail:]}"


def _add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Put the legend above the plot, and make the figure taller by as much."""
    entry_width = max(map(_width, labels)) + 6  # in letters, of which a line has 58
    columns = max(1, min(len(labels), 58 // entry_width))
    lines = math.ceil(len(labels) / columns)
    figure.set_figheight(figure.get_figheight() + 0.14 * lines)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def _confusions(outcomes: list[Outcome]) -> Figure:
    outcomes = [outcome for outcome in outcomes if outcome.classes == outcomes[0].classes]  # they share their axes
    names = [_short(name) for name in outcomes[0].classes]
    side_by_side = len(names) <= MAX_SIDE_BY_SIDE and len(outcomes) % 2 == 0
    columns = 2 if side_by_side and all(len(outcome.label) <= 22 for outcome in outcomes) else 1
    panel_inches = 0.3 + min(len(names), 30) * (0.2 if len(names) <= MAX_SIDE_BY_SIDE else 0.14)
    lines = min(len(outcomes) // columns, max(1, int(5.5 // panel_inches)))
    figure = new_figure(height=0.8 + lines * panel_inches)
    grid = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, outcome in zip(grid, outcomes, strict=False):
        shares = 100 * outcome.confusion / np.maximum(outcome.confusion.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100)
        ticks = np.arange(len(shares)) + 0.5
        if len(names) > MAX_NUMBERED_CLASSES:
            axes.set_xticks(ticks, names, rotation=90, size=min(8, 170 / len(names)))
        else:
            axes.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(ticks, names, size=min(8, 280 / len(names)))
        axes.set(ylim=(len(shares), 0), title=outcome.label)
        axes.tick_params(length=0)
        if len(shares) > MAX_NUMBERED_CLASSES:
            continue
        for row, column in np.argwhere(shares >= 0.5):
            ink = "white" if shares[row, column] > 55 else "black"
            axes.text(
                ticks[column],
                ticks[row],
                f"{shares[row, column]:.0f}",
                ha="center",
                va="center",
                color=ink,
                size=7,
                in_layout=False,
            )
    figure.supxlabel("predicted", size=8)
    figure.supylabel("true", size=8)
    return figure


def _by_speaker(outcomes: list[Outcome]) -> Figure:
    speakers = outcomes[0].speakers
    outcomes = [outcome for outcome in outcomes if outcome.speakers == speakers]
    figure = new_figure()
    axes = figure.subplots()
    for index, outcome in enumerate(outcomes):
        places = np.arange(len(speakers)) + 0.6 * (index / len(outcomes) - 0.4)
        axes.plot(
            places, outcome.speaker_accuracy, MARKERS[index], markersize=3, color=colour(index), label=outcome.label
        )
    if len(speakers) <= MAX_SPEAKER_NAMES:
        axes.set_xticks(range(len(speakers)), [_short(name) for name in speakers], rotation=90, size=7)
    axes.set(xlabel="speaker", ylabel="accuracy (%)", ylim=(-2, 102))
    axes.grid(axis="y", alpha=0.3)
    _add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def det_curves(outcomes: dict[str, Outcome]) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    ticks = ndtri(DET_PERCENTS / 100)  # both axes are in normal deviates
    labels = [f"{percent:g}" for percent in DET_PERCENTS]
    for index, (label, outcome) in enumerate(outcomes.items()):
        false_alarms, misses = ndtri(np.clip(outcome.detection_errors, 1e-4, 1 - 1e-4))
        axes.plot(
            false_alarms, misses, color=colour(index), linewidth=1, label=f"{label}: EER {outcome.figures['eer']:.1f}"
        )
    axes.set(
        xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, xlim=ticks[[0, -1]], ylim=ticks[[0, -1]]
    )
    axes.set(xlabel="false alarms (%)", ylabel="misses (%)")
    axes.grid(alpha=0.3)
    _add_legend(figure, *axes.get_legend_handles_labels())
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
        axes.scatter(confidence, correct, 120 * counts / counts.sum(), color=colour(index))
    axes.set(xlabel="stated probability", ylabel="share correct")
    _add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _on_principal_axes(factors: Array) -> Array:
    """Project onto the two directions of most variance."""
    centred = factors - factors.mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # add a column of zeros, because two classes give only one factor
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return centred @ directions[:, :2]


def _factor_map(plan: Plan, outcome: Outcome) -> Figure:
    name = plan.config.systems[outcome.system].vectors[0]
    folds = [
        Rows.of(plan.chains.vectors(name, fold.training, fold.test, outcome.norm, ""), fold.test.utterances.keys).table(
            "vectors"
        )
        for fold in outcome.row.folds
    ]
    # A fold whose training lacks a class has other axes, and is left off the map.
    widest = max(fold.shape[1] for fold in folds)
    kept = np.concatenate([np.full(len(fold), fold.shape[1] == widest) for fold in folds])
    factors = np.vstack([fold for fold in folds if fold.shape[1] == widest])
    step = math.ceil(len(factors) / MAX_POINTS)
    points = _on_principal_axes(factors)[::step]
    reference = outcome.reference[kept][::step]
    figure = new_figure()
    axes = figure.subplots()
    groups = [points[reference == index] for index in range(len(outcome.classes))]
    dots = [
        axes.scatter(own[:, 0], own[:, 1], s=10, color=colour(i), alpha=0.8, linewidths=0)
        for i, own in enumerate(groups)
    ]
    axes.set(xlabel="first axis", ylabel="second axis")
    _add_legend(figure, dots, [_short(name) for name in outcome.classes])
    return figure
