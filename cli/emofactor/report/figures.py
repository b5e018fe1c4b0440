"""The plots of the report."""

import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from emofactor.recipe.plan import Plan
from emofactor.report.outcome import Outcome, preferred
from emofactor.store.rows import Rows
from emofactor.util.drawing import colour, new_figure

MAX_LINES, MAX_SPEAKER_NAMES, MAX_POINTS, MAX_NUMBERED_CLASSES = 6, 24, 1_500, 10
MAX_SIDE_BY_SIDE, MAX_NAME_WIDTH = 5, 14  # classes; Latin letters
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
    return [Plot(task, f"{task}-{name}", caption, figure) for name, caption, figure in _of_task(plan, outcomes)]


def _of_task(plan: Plan, outcomes: list[Outcome]) -> Iterator[tuple[str, str, Figure]]:
    """(name, caption, figure)"""
    ranked = preferred(outcomes)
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


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _short(name: str) -> str:
    """Its start and its end, where names tend to differ."""
    room = MAX_NAME_WIDTH * len(name) // max(_width(name), 1)
    return name if len(name) <= room else f"{name[: room // 2]}…{name[-((room - 1) // 2) :]}"


def _add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Above the plot, which keeps its height."""
    columns = max(1, min(len(labels), 58 // (max(map(_width, labels)) + 6)))
    figure.set_figheight(figure.get_figheight() + 0.14 * -(-len(labels) // columns))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def _confusions(outcomes: list[Outcome]) -> Figure:
    outcomes = [outcome for outcome in outcomes if outcome.classes == outcomes[0].classes]  # they share their axes
    names = [_short(name) for name in outcomes[0].classes]
    side_by_side = len(names) <= MAX_SIDE_BY_SIDE and len(outcomes) % 2 == 0
    columns = 2 if side_by_side and all(len(outcome.label) <= 22 for outcome in outcomes) else 1
    panel = 0.3 + min(len(names), 30) * (0.2 if len(names) <= MAX_SIDE_BY_SIDE else 0.14)
    lines = min(len(outcomes) // columns, max(1, int(5.5 // panel)))
    figure = new_figure(height=0.8 + lines * panel)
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
        for row, column in np.argwhere(shares >= 0.5) if len(shares) <= MAX_NUMBERED_CLASSES else ():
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
    figure, speakers = new_figure(), outcomes[0].speakers
    outcomes = [outcome for outcome in outcomes if outcome.speakers == speakers]
    axes = figure.subplots()
    for index, outcome in enumerate(outcomes):
        places = np.arange(len(speakers)) + 0.6 * (index / len(outcomes) - 0.4)
        axes.plot(
            places, outcome.speaker_accuracy, "osD^vP"[index], markersize=3, color=colour(index), label=outcome.label
        )
    if len(speakers) <= MAX_SPEAKER_NAMES:
        axes.set_xticks(range(len(speakers)), [_short(name) for name in speakers], rotation=90, size=7)
    axes.set(xlabel="speaker", ylabel="accuracy (%)", ylim=(-2, 102))
    axes.grid(axis="y", alpha=0.3)
    _add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def det_curves(outcomes: dict[str, Outcome]) -> Figure:
    figure, ticks = new_figure(), ndtri(DET_PERCENTS / 100)
    axes, labels = figure.subplots(), [f"{percent:g}" for percent in DET_PERCENTS]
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
        axes.scatter(own[:, 0], own[:, 1], s=10, color=colour(i), alpha=0.8, linewidths=0)
        for i, own in enumerate(groups)
    ]
    axes.set(xlabel="first axis", ylabel="second axis")
    _add_legend(figure, dots, [_short(name) for name in outcome.classes])
    return figure
