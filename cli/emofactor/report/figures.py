"""The plots of the report."""

import math
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from emofactor.report.factors import Factors
from emofactor.report.outcome import PREFERRED, Outcome, preferred
from emofactor.system.settings import SPEAKER_NORMS
from emofactor.util.arrays import Array
from emofactor.util.drawing import colour, new_figure

MAX_LINES = 6
MAX_SPEAKER_NAMES = 24
MAX_POINTS = 1_500
MAX_NUMBERED_CLASSES = 10  # with more, a confusion matrix has colours only
MAX_SIDE_BY_SIDE = 5  # with more classes, confusion matrices stand below each other
MAX_NAME_WIDTH = 14  # in Latin letters
# One of each for each speaker normalisation.
MARKERS = "os^D"
DASHES = ("-", ":", "--", "-.")
DET_PERCENTS = np.array([0.2, 1, 5, 10, 20, 40, 60, 80])


class Plot(NamedTuple):
    task: str  # empty for a paper's figure
    name: str  # of its files
    caption: str
    figure: Figure


class Curve(NamedTuple):
    label: str
    outcome: Outcome
    line: dict[str, Any]  # its style


def system_colours(systems: Iterable[str]) -> dict[str, str]:
    """One colour for each system, in every figure and table."""
    return {system: colour(index) for index, system in enumerate(dict.fromkeys([*PREFERRED, *systems]))}


def style(colours: dict[str, str], system: str, norm: str) -> dict[str, Any]:
    """A row's line: the colour tells the system, and the dashes tell the speaker normalisation."""
    return {"color": colours[system], "linestyle": DASHES[SPEAKER_NORMS.index(norm)], "linewidth": 1}


def marker(norm: str) -> str:
    return MARKERS[SPEAKER_NORMS.index(norm)]


def for_papers(outcomes: dict[tuple[str, str, str], Outcome]) -> list[Plot]:
    universal = [o for o in outcomes.values() if o.system == "universal-crf" and o.task.repeats]
    if not universal:
        return []
    curves = [Curve(o.task.name, o, {"color": colour(i), "linewidth": 1}) for i, o in enumerate(universal)]
    caption = "Second paper, Figure 3: DET curves of the universal CRF for each language, shared speakers"
    return [Plot("", "second-figure-3", caption, _det_curves(curves))]


def for_task(outcomes: list[Outcome], factors: list[Factors], colours: dict[str, str]) -> list[Plot]:
    task = outcomes[0].task.name
    plots = []

    def add(name: str, caption: str, figure: Figure) -> None:
        plots.append(Plot(task, f"{task}-{name}", caption, figure))

    curves = [Curve(o.label, o, style(colours, o.system, o.norm)) for o in preferred(outcomes)]
    shown = curves[:MAX_LINES]
    add("confusion", "Confusions, in percent of each true class", _confusions([c.outcome for c in shown[:4]]))
    add("speakers", "Accuracy by speaker", _by_speaker(shown))
    add("det", "DET curves: every recording is a trial for every class", _det_curves(shown))
    calibrated = [curve for curve in curves if curve.outcome.calibrated][:MAX_LINES]
    if calibrated:
        add("reliability", "Reliability; a marker's area shows its share of the recordings", _reliability(calibrated))
    for own in factors:
        caption = f"Each class's mean emotion factors, on held-out test recordings ({own.outcome.label})"
        add(f"{own.representation}-means", caption, _factor_means(own))
    if factors and np.isfinite(factors[0].vectors).all(axis=1).any():
        caption = f"Emotion factors of the test recordings ({factors[0].outcome.label}), on two principal axes"
        add("factors", caption, _factor_map(factors[0]))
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


def add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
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


def _by_speaker(curves: list[Curve]) -> Figure:
    speakers = curves[0].outcome.speakers
    curves = [curve for curve in curves if curve.outcome.speakers == speakers]
    figure = new_figure()
    axes = figure.subplots()
    for index, (label, outcome, line) in enumerate(curves):
        places = np.arange(len(speakers)) + 0.6 * (index / len(curves) - 0.4)
        axes.plot(
            places, outcome.speaker_accuracy, marker(outcome.norm), markersize=3, color=line["color"], label=label
        )
    if len(speakers) <= MAX_SPEAKER_NAMES:
        axes.set_xticks(range(len(speakers)), [_short(name) for name in speakers], rotation=90, size=7)
    axes.set(xlabel="speaker", ylabel="accuracy (%)", ylim=(-2, 102))
    axes.grid(axis="y", alpha=0.3)
    add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _det_curves(curves: list[Curve]) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    ticks = ndtri(DET_PERCENTS / 100)  # both axes are in normal deviates
    labels = [f"{percent:g}" for percent in DET_PERCENTS]
    for label, outcome, line in curves:
        false_alarms, misses = ndtri(np.clip(outcome.detection_errors, 1e-4, 1 - 1e-4))
        axes.plot(false_alarms, misses, label=f"{label}: EER {outcome.figures['eer']:.1f}", **line)
    axes.set(
        xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, xlim=ticks[[0, -1]], ylim=ticks[[0, -1]]
    )
    axes.set(xlabel="false alarms (%)", ylabel="misses (%)")
    axes.grid(alpha=0.3)
    add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _reliability(curves: list[Curve]) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for label, outcome, line in curves:
        confidence, correct, counts = outcome.reliability
        axes.plot(confidence, correct, label=f"{label}: log loss {outcome.figures['log_loss']:.2f}", **line)
        axes.scatter(confidence, correct, 120 * counts / counts.sum(), color=line["color"])
    axes.set(xlabel="stated probability", ylabel="share correct")
    add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _on_principal_axes(factors: Array) -> Array:
    """Project onto the two directions of most variance."""
    centred = factors - factors.mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # add a column of zeros, because two classes give only one factor
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return centred @ directions[:, :2]


def _factor_means(factors: Factors) -> Figure:
    means = factors.means
    figure = new_figure(height=1.2 + 0.22 * min(len(means), 20))
    axes = figure.subplots()
    limit = np.nanmax(np.abs(means), initial=1e-9)
    axes.pcolormesh(means, cmap="RdBu", vmin=-limit, vmax=limit)
    size = min(8, 170 / len(means))
    columns = np.arange(len(factors.axes)) + 0.5
    axes.set_xticks(
        columns, list(map(_short, factors.axes)), rotation=45, ha="right", rotation_mode="anchor", size=size
    )
    axes.set_yticks(np.arange(len(means)) + 0.5, list(map(_short, factors.classes)), size=size)
    axes.set(ylim=(len(means), 0), xlabel="factor", ylabel="true class")
    axes.tick_params(length=0)
    if len(means) <= MAX_NUMBERED_CLASSES:
        for row, column in np.argwhere(np.isfinite(means)):
            mean = means[row, column]
            ink = "white" if abs(mean) > 0.6 * limit else "black"
            text = f"{mean:.2f}".replace("-", "−")
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size=6.5, in_layout=False)
    return figure


def _factor_map(own: Factors) -> Figure:
    outcome = own.outcome
    kept = np.isfinite(own.vectors).all(axis=1)  # a fold whose training lacks a class is left off the map
    factors = own.vectors[kept]
    step = math.ceil(len(factors) / MAX_POINTS)
    points = _on_principal_axes(factors)[::step]
    reference = outcome.reference[kept][::step]
    figure = new_figure()
    axes = figure.subplots()
    groups = [points[reference == index] for index in range(len(outcome.classes))]
    dots = [
        axes.scatter(group[:, 0], group[:, 1], s=10, color=colour(i), alpha=0.8, linewidths=0)
        for i, group in enumerate(groups)
    ]
    axes.set(xlabel="first axis", ylabel="second axis")
    add_legend(figure, dots, [_short(name) for name in outcome.classes])
    return figure
