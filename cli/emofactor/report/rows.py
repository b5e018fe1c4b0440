"""Each row as a record of results.json, and each task as tables."""

from itertools import combinations

from emofactor.evaluation import splits
from emofactor.recipe.plan import Plan
from emofactor.report import baselines, papers, provenance
from emofactor.report.outcome import Outcome
from emofactor.report.table import CHANGED, Table, with_interval
from emofactor.util.arrays import Settings

FEW_SPLITS = 20
LEGEND = (
    "Figures are percentages. A 95% interval says what the system would score on other speakers like the tested ones."
    " It counts speakers as well as recordings, so few speakers give a wide interval; below six, it rests partly on"
    " an assumed difference between speakers. Speaker normalisation: none scores each"
    " recording alone, as predict does; enrolled uses three neutral recordings of the speaker, chosen by their labels;"
    " pooled uses all of the speaker's test audio, and holds only if that covers all emotions; adaptive estimates"
    " source and speaker factors from the unlabelled test recordings, as predict --adaptive does."
)


def _paper(outcome: Outcome) -> float | None:
    """The paper's figure for this row, if it has the paper's speaker normalisation."""
    if outcome.norm != papers.paper_norm(outcome.system):
        return None
    return papers.paper_figure(outcome.task.name, outcome.system)


def _reaches_paper(outcome: Outcome) -> Settings | None:
    """For a task of random splits: how often one split reaches the paper's figure."""
    figure = _paper(outcome)
    if not outcome.task.repeats or figure is None:
        return None
    tested_per_split = outcome.figures["n"] / len(outcome.row.folds)
    return splits.reaching(outcome.uar_by_fold, figure, tested_per_split)


def record(plan: Plan, outcome: Outcome, outcomes: dict[tuple[str, str, str], Outcome]) -> Settings:
    loss = papers.relative_loss(outcome, outcomes)
    reaches = _reaches_paper(outcome)
    return {
        "task": outcome.task.name,
        "system": outcome.system,
        "speaker_norm": outcome.norm,
        **outcome.figures,
        **({} if loss is None else {"relative_loss": loss}),
        "paper": _paper(outcome),
        **({"reaches_paper": reaches} if reaches else {}),
        "predictions": f"predictions/{outcome.name}.csv",
        "folds": outcome.task.protocol,
        "trained_on": provenance.trained_on(plan, outcome.row),
        "saw_test_speaker": provenance.saw_test_speaker(outcome.row),
        "uses_test_labels": outcome.norm == "enrolled" or outcome.task.unit == "oracle" or outcome.task.one_emotion,
        "synthetic": provenance.is_synthetic(plan, outcome.task),
        "notes": provenance.corpus_notes(plan, outcome.row),
        "changed_settings": {change.key: change.value for change in outcome.changes},
        "seed": plan.experiment.seed,
    }


def task_table(plan: Plan, outcomes: list[Outcome], guesses: list[Settings]) -> Table:
    task = outcomes[0].task
    header = ["system", "speaker norm", "n", "accuracy (95% interval)", "mean recall", "precision", "macro F1"]
    header += ["EER", "log loss", "settings", "paper"]
    rows = [[o.system, o.norm, *_cells(o.figures | {"paper": _paper(o), "changed": o.changes})] for o in outcomes]
    rows += [[guess["baseline"], "", *_cells(guess)] for guess in guesses]
    notes = [f"Folds: {o.task.protocol}." for o in outcomes]
    if task.unit == "oracle":
        notes.append("Oracle segmentation uses the test labels by design.")
    if task.one_emotion:
        notes.append("The test labels chose the batches by design: in each, a speaker brings one emotion only.")
    notes.append(f"Precision and F1 are means over the classes; {baselines.NOTE}")
    best = best_rows(outcomes) if len(outcomes) > 1 else []
    remarks = [f"Highest accuracy: {'; '.join(o.label for o in best)}."] if best else []
    remarks += [note for o in outcomes for note in provenance.corpus_notes(plan, o.row)]
    filled = [column for column in range(len(header)) if any(row[column] for row in rows)]
    return Table(
        name=task.name,
        title=f"{task.name} (SYNTHETIC voices)" if provenance.is_synthetic(plan, task) else task.name,
        header=[header[column] for column in filled],
        rows=[[row[column] for column in filled] for row in rows],
        notes=list(dict.fromkeys(notes)),
        remarks=list(dict.fromkeys(remarks)),
        keys=2,
        best=[outcomes.index(outcome) for outcome in best],
        changed=[outcome.changes for outcome in outcomes],
    )


def best_rows(outcomes: list[Outcome]) -> list[Outcome]:
    highest = max(outcome.figures["accuracy"] for outcome in outcomes)
    return [outcome for outcome in outcomes if outcome.figures["accuracy"] == highest]


def _cells(figures: Settings) -> list[str]:
    def cell(name: str, form: str = "{:.1f}") -> str:
        return "" if figures.get(name) is None else form.format(figures[name])

    return [
        str(figures["n"]),
        with_interval(figures["accuracy"], figures["interval"]) if "interval" in figures else cell("accuracy"),
        cell("uar") + cell("spread", " ± {:.1f}"),
        *map(cell, ("macro_precision", "macro_f1", "eer")),
        cell("log_loss", "{:.2f}"),
        f"changed {CHANGED}" if figures.get("changed") else "",
        cell("paper"),
    ]


def splits_table(outcomes: list[Outcome]) -> Table:
    task = outcomes[0].task
    table = Table(
        name=f"{task.name}-splits",
        title=f"{task.name}: how often one split reaches the paper's mean recall",
        header=["system", "mean recall", "best split", "paper", "splits that reach it", "estimated share (%)"],
        rows=[],
        notes=[
            *dict.fromkeys(f"Folds: {o.task.protocol}." for o in outcomes),
            "The estimate is for one more split. It follows from the splits' mean and standard deviation,"
            " by Student's t. A small share means that a lucky split does not explain the paper's figure.",
        ],
    )
    for outcome in outcomes:
        if reaches := _reaches_paper(outcome):
            table.changed.append(outcome.changes)
            table.rows.append(
                [
                    outcome.system,
                    f"{outcome.figures['uar']:.1f} ± {outcome.figures['spread']:.1f}{papers.mark_of(outcome)}",
                    f"{outcome.uar_by_fold.max():.1f}",
                    f"{_paper(outcome):.1f}",
                    f"{reaches['reached']} of {reaches['splits']}",
                    f"{reaches['estimate']:.1f}",
                ]
            )
    if len(task.folds) < FEW_SPLITS:
        table.remarks.append(f"More splits give a firmer estimate: --set tasks.{task.name}.repeats=40")
    return table


def comparable(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """Pairs that differ in the system or in the normalisation, not in both, on the same recordings."""
    return [
        (b, a)
        for a, b in combinations(outcomes, 2)
        if (a.norm == b.norm or a.system == b.system) and a.utterances == b.utterances
    ]


def differences(outcomes: list[Outcome]) -> list[Settings]:
    return [_difference(row, less) for row, less in comparable(outcomes)]


def _difference(row: Outcome, less: Outcome) -> Settings:
    points, interval = row.trials.minus(less.trials)
    return {
        "task": row.task.name,
        "row": [row.system, row.norm],
        "less": [less.system, less.norm],
        "accuracy": points,
        "interval": interval,
    }


def differences_table(outcomes: list[Outcome], pairs: list[Settings]) -> Table:
    task = outcomes[0].task.name
    return Table(
        name=f"{task}-differences",
        title=f"{task}: paired differences in accuracy",
        header=["this row", "less this row", "points (95% interval)"],
        rows=[[", ".join(p["row"]), ", ".join(p["less"]), with_interval(p["accuracy"], p["interval"])] for p in pairs],
        notes=[
            "Two systems differ when the interval of their difference leaves out 0."
            " The intervals are not corrected for the number of pairs."
        ],
        keys=2,
        changed=[a.changes + [c for c in b.changes if c not in a.changes] for a, b in comparable(outcomes)],
    )
