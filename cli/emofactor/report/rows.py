"""Each row as a record of results.json, and each task as tables."""

from itertools import combinations

from emofactor.arrays import Settings
from emofactor.evaluation.outcome import Outcome
from emofactor.pipeline.plan import Plan
from emofactor.report import papers, provenance
from emofactor.report.table import Table, with_interval

LEGEND = (
    "Figures are percentages; 95% intervals come from resampling speakers. Speaker normalisation: none scores each"
    " recording alone, as predict does; enrolled uses three neutral recordings of the speaker, chosen by their labels;"
    " pooled uses all of the speaker's test audio, and holds only if that covers all emotions."
)


def _paper(outcome: Outcome) -> float | None:
    return (
        papers.paper_figure(outcome.task.name, outcome.system)
        if outcome.norm == papers.paper_norm(outcome.system)
        else None
    )


def record(plan: Plan, outcome: Outcome, outcomes: dict[tuple[str, str, str], Outcome]) -> Settings:
    loss = papers.relative_loss(outcome, outcomes)
    return {
        "task": outcome.task.name,
        "system": outcome.system,
        "speaker_norm": outcome.norm,
        **outcome.figures,
        **({} if loss is None else {"relative_loss": loss}),
        "paper": _paper(outcome),
        "predictions": f"predictions/{outcome.name}.csv",
        "folds": outcome.task.protocol,
        "trained_on": provenance.trained_on(plan, outcome.row),
        "saw_test_speaker": provenance.saw_test_speaker(outcome.row),
        "uses_test_labels": outcome.norm == "enrolled" or outcome.task.unit == "oracle",
        "synthetic": "demo" in outcome.task.corpora,
        "notes": provenance.corpus_notes(plan, outcome.row),
        "seed": plan.experiment.seed,
    }


def task_table(plan: Plan, outcomes: list[Outcome]) -> Table:
    task = outcomes[0].task
    header = ["system", "speaker norm", "n", "accuracy (95% interval)", "mean recall", "EER", "log loss", "paper"]
    rows = [
        [
            o.system,
            o.norm,
            str(o.figures["n"]),
            with_interval(o.figures["accuracy"], o.figures["interval"]),
            f"{o.figures['uar']:.1f}" + (f" ± {o.figures['spread']:.1f}" if task.repeats else ""),
            f"{o.figures['eer']:.1f}",
            f"{o.figures['log_loss']:.2f}" if o.calibrated else "",
            f"{figure:.1f}" if (figure := _paper(o)) else "",
        ]
        for o in outcomes
    ]
    notes = [f"Folds: {o.task.protocol}." for o in outcomes] + [
        note for o in outcomes for note in provenance.corpus_notes(plan, o.row)
    ]
    notes += ["Oracle segmentation uses the test labels by design."] * (task.unit == "oracle")
    notes += ["With one test speaker, nothing can be said of other speakers: the intervals are open."] * (
        len(outcomes[0].speakers) == 1
    )
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    title = task.name + " (SYNTHETIC voices)" * ("demo" in task.corpora)
    return Table(
        task.name,
        title,
        [header[i] for i in used],
        [[row[i] for i in used] for row in rows],
        list(dict.fromkeys(notes)),
    )


def comparable(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """Pairs that differ in the system or in the normalisation, not in both, on the same recordings."""
    return [
        (b, a)
        for a, b in combinations(outcomes, 2)
        if (a.norm == b.norm or a.system == b.system) and a.utterances == b.utterances
    ]


def differences_table(outcomes: list[Outcome]) -> Table:
    rows = [[a.label, b.label, with_interval(*a.minus(b))] for a, b in comparable(outcomes)]
    name = outcomes[0].task.name
    note = "Both rows are resampled on the same speakers. The intervals are not corrected for the number of pairs."
    return Table(
        f"{name}-differences",
        f"{name}: paired differences in accuracy",
        ["this row", "less this row", "points (95% interval)"],
        rows,
        [note],
    )
