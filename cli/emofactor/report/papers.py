"""The papers' figures, and their tables with ours beside them."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache

from emofactor.recipe.plan import Plan
from emofactor.report.outcome import Outcome
from emofactor.report.provenance import corpus_notes
from emofactor.report.table import Table
from emofactor.util.arrays import Settings
from emofactor.util.config_file import conf

RECALL_COLUMNS = ("neutral", "happy", "angry", "sad", "mean")
OTHER_CORPUS = "† The paper's figure is on its own private Japanese corpus."


@cache
def _papers() -> Settings:
    return conf("papers")


def paper_norm(system: str) -> str:
    """The speaker normalisation that the system has in its paper."""
    return "pooled" if system in _papers()["first"] else "none"


def paper_figure(task: str, system: str, measure: str = "") -> float | None:
    """The paper's own figure, where it used this corpus and this task."""
    papers = _papers()
    if system in papers["first"]:
        figures = papers["first"][system]
        if measure == "relative_loss" and task in figures:
            return 100 * (1 - figures[task] / figures[_test_side(task)])
        return figures.get(task)
    by_system = papers["second_eer" if measure == "eer" else "second"]
    row = by_system.get(system.replace("twolevel", "ivector"))
    if not row or task not in papers["second_columns"]:
        return None
    return row[papers["second_columns"].index(task)]


def _test_side(task: str) -> str:
    """'emodb4' for 'ravdess4-to-emodb4'; empty for a task within one corpus."""
    return task.partition("-to-")[2]


def relative_loss(outcome: Outcome, outcomes: dict[tuple[str, str, str], Outcome]) -> float | None:
    """The percentage of accuracy lost by training on another corpus, if both rows tested the same utterances."""
    within = outcomes.get((_test_side(outcome.task.name), outcome.system, outcome.norm))
    if not within or not within.figures["accuracy"] or within.figures["n"] != outcome.figures["n"]:
        return None
    return 100 * (1 - outcome.figures["accuracy"] / within.figures["accuracy"])


class PaperTables:
    def __init__(self, plan: Plan, outcomes: dict[tuple[str, str, str], Outcome]) -> None:
        self.plan = plan
        self.outcomes = outcomes
        self.tasks = list(dict.fromkeys([*plan.tasks.listed(), *(task for task, _, _ in outcomes)]))

    def __iter__(self) -> Iterator[Table]:
        for spec in _papers()["tables"]:
            is_wanted = any(fnmatch(spec["name"], pattern) for pattern in self.plan.recipe.tables)
            table = self._table(spec) if is_wanted else None
            if table:
                yield table

    def _table(self, spec: Settings) -> Table | None:
        """The table that an entry of conf/papers.yaml describes; None if none of its cells was run."""
        systems = spec["systems"]
        if self.plan.recipe.joins_languages and not spec["tasks"].startswith("lid"):
            systems = [system.replace("ivector", "twolevel") for system in systems]
        tasks = [task for task in self.tasks if re.fullmatch(spec["tasks"], task) and self._shown(task, systems)]
        cells = [self._outcome(task, system) for task in tasks for system in systems]
        ran = [outcome for outcome in cells if outcome]
        if not ran:
            return None

        protocols = [f"{o.task.name}: {o.task.protocol}." for o in ran]
        table = Table(name=spec["name"], title=spec["title"], header=[], rows=[], notes=[spec["note"], *protocols])
        if spec["measure"] == "recall":
            self._fill_recall(table, tasks, systems[0])
        else:
            self._fill(table, tasks, systems, spec["measure"])
        table.remarks += [note for o in ran for note in corpus_notes(self.plan, o.row)]
        table.notes = list(dict.fromkeys(table.notes))
        table.remarks = list(dict.fromkeys(table.remarks))
        return table

    def _outcome(self, task: str, system: str) -> Outcome | None:
        return self.outcomes.get((task, system, paper_norm(system)))

    def _shown(self, task: str, systems: list[str]) -> bool:
        """A missing corpus keeps its column where the paper has one."""
        if (task, "") not in self.plan.absent:
            return True
        japanese_ran = any(name in _papers()["japanese_tasks"] for name, _, _ in self.outcomes)
        stands_in = task == "jtes4-split" and not japanese_ran
        return stands_in or task == "lid-commonvoice" or any(paper_figure(task, system) for system in systems)

    def _absence(self, table: Table, task: str, system: str) -> str:
        """The text of a cell that has no figure. The reason goes into the table's remarks."""
        for key, cell in (((task, ""), "no corpus"), ((task, system), "not installed")):
            if key in self.plan.absent:
                table.remarks.append(f"{cell}: {self.plan.absent[key]}.")
                return cell
        table.remarks.append("not run: left out by --systems or --tasks.")
        return "not run"

    def _paper_column(self, table: Table, task: str) -> tuple[str, str]:
        """The paper's column for a task, and the mark that its figures get if the paper used another corpus."""
        if task not in _papers()["japanese_tasks"]:
            return task, ""
        table.notes.append(OTHER_CORPUS)
        return "japanese", " †"

    def _fill(self, table: Table, tasks: list[str], systems: list[str], measure: str) -> None:
        """A row for each system. Each task has a column of ours, and one of the paper's if it has figures."""
        table.header = ["system"]
        table.rows = [[system] for system in systems]
        is_first_paper = systems[0] in _papers()["first"]
        for task in tasks:
            table.header.append(task)
            for row, system in zip(table.rows, systems, strict=True):
                outcome = self._outcome(task, system)
                row.append(self._ours(outcome, measure) if outcome else self._absence(table, task, system))
            column, mark = (task, "") if is_first_paper else self._paper_column(table, task)
            figures = [paper_figure(column, system, measure) for system in systems]
            if any(figures):
                table.header.append("paper")
                for row, figure in zip(table.rows, figures, strict=True):
                    row.append("" if figure is None else f"{figure:.1f}{mark}")

    def _ours(self, outcome: Outcome, measure: str) -> str:
        value = relative_loss(outcome, self.outcomes) if measure == "relative_loss" else outcome.figures[measure]
        spread = f" ± {outcome.figures['spread']:.1f}" if measure == "uar" and outcome.task.repeats else ""
        return "no match" if value is None else f"{value:.1f}{spread}".replace("-", "−")

    def _fill_recall(self, table: Table, tasks: list[str], system: str) -> None:
        """One system's recall of each emotion. Each task has a row of ours, and one of the paper's if it has one."""
        table.header = [system, *RECALL_COLUMNS]
        paper_columns = _papers()["second_columns"]
        backend = system.partition("-")[2]
        for task in tasks:
            outcome = self.outcomes.get((task, system, "none"))
            if outcome:
                recall = outcome.figures["recall"] | {"mean": outcome.figures["uar"]}
                cells = [f"{recall[name]:.1f}" if name in recall else "" for name in RECALL_COLUMNS]
            else:
                cells = [self._absence(table, task, system)] * len(RECALL_COLUMNS)
            table.rows.append([task, *cells])
            column, mark = self._paper_column(table, task)
            if column in paper_columns:
                figures = _papers()["second_recall"][backend][paper_columns.index(column)]
                table.rows.append([f"paper{mark}", *(f"{figure:.1f}" for figure in figures)])
