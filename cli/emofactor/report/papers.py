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
    return "pooled" if system in _papers()["first"] else "none"


def paper_figure(task: str, system: str, measure: str = "") -> float | None:
    """The paper's own figure, where it used this corpus and this task."""
    papers = _papers()
    if system in papers["first"]:
        figures = papers["first"][system]
        if measure == "relative_loss" and task in figures:
            return 100 * (1 - figures[task] / figures[task.partition("-to-")[2]])
        return figures.get(task)
    columns = papers["second_eer" if measure == "eer" else "second"].get(system.replace("twolevel", "ivector"))
    return columns[papers["second_columns"].index(task)] if columns and task in papers["second_columns"] else None


def relative_loss(outcome: Outcome, outcomes: dict[tuple[str, str, str], Outcome]) -> float | None:
    """Against the same system trained on the test corpus, if that row scored the same recordings."""
    within = outcomes.get((outcome.task.name.partition("-to-")[2], outcome.system, outcome.norm))
    if not within or not within.figures["accuracy"] or within.figures["n"] != outcome.figures["n"]:
        return None
    return 100 * (1 - outcome.figures["accuracy"] / within.figures["accuracy"])


class PaperTables:
    def __init__(self, plan: Plan, outcomes: dict[tuple[str, str, str], Outcome]) -> None:
        self.plan, self.outcomes = plan, outcomes
        self.tasks = list(dict.fromkeys([*plan.tasks.listed(), *(task for task, _, _ in outcomes)]))

    def __iter__(self) -> Iterator[Table]:
        for spec in _papers()["tables"]:
            if not any(fnmatch(spec["name"], pattern) for pattern in self.plan.recipe.tables):
                continue
            two_level = self.plan.recipe.joins_languages and not spec["tasks"].startswith("lid")
            systems = [system.replace("ivector", "twolevel") if two_level else system for system in spec["systems"]]
            tasks = [task for task in self.tasks if re.fullmatch(spec["tasks"], task) and self._shown(task, systems)]
            ran = [
                o
                for task in tasks
                for system in systems
                if (o := self.outcomes.get((task, system, paper_norm(system))))
            ]
            if not ran:
                continue
            table = Table(
                spec["name"],
                spec["title"],
                [],
                [],
                [spec["note"], *dict.fromkeys(f"{o.task.name}: {o.task.protocol}." for o in ran)],
            )
            (self._fill_recall if spec["measure"] == "recall" else self._fill)(table, tasks, systems, spec["measure"])
            remarks = table.remarks + [note for o in ran for note in corpus_notes(self.plan, o.row)]
            table.notes, table.remarks = list(dict.fromkeys(table.notes)), list(dict.fromkeys(remarks))
            yield table

    def _shown(self, task: str, systems: list[str]) -> bool:
        """A missing corpus keeps its column where the paper has one."""
        if (task, "") not in self.plan.absent:
            return True
        japanese_ran = any(name in _papers()["japanese_tasks"] for name, _, _ in self.outcomes)
        stands_in = task == "jtes4-split" and not japanese_ran
        return stands_in or task == "lid-commonvoice" or any(paper_figure(task, system) for system in systems)

    def _absence(self, table: Table, task: str, system: str) -> str:
        for key, cell in (((task, ""), "no corpus"), ((task, system), "not installed")):
            if key in self.plan.absent:
                table.remarks.append(f"{cell}: {self.plan.absent[key]}.")
                return cell
        table.remarks.append("not run: left out by --systems or --tasks.")
        return "not run"

    def _paper_column(self, table: Table, task: str) -> tuple[str, str]:
        if task not in _papers()["japanese_tasks"]:
            return task, ""
        table.notes.append(OTHER_CORPUS)
        return "japanese", " †"

    def _fill(self, table: Table, tasks: list[str], systems: list[str], measure: str) -> None:
        table.header, table.rows = ["system"], [[system] for system in systems]
        for task in tasks:
            table.header.append(task)
            for row, system in zip(table.rows, systems, strict=True):
                outcome = self.outcomes.get((task, system, paper_norm(system)))
                row.append(self._ours(outcome, measure) if outcome else self._absence(table, task, system))
            column, mark = self._paper_column(table, task) if systems[0] not in _papers()["first"] else (task, "")
            figures = [paper_figure(column, system, measure) for system in systems]
            if any(figures):
                table.header.append("paper")
                for row, figure in zip(table.rows, figures, strict=True):
                    row.append("" if figure is None else f"{figure:.1f}{mark}")

    def _ours(self, outcome: Outcome, measure: str) -> str:
        value = relative_loss(outcome, self.outcomes) if measure == "relative_loss" else outcome.figures[measure]
        spread = f" ± {outcome.figures['spread']:.1f}" if measure == "uar" and outcome.task.repeats else ""
        return "no match" if value is None else f"{value:.1f}{spread}".replace("-", "−")

    def _fill_recall(self, table: Table, tasks: list[str], systems: list[str], measure: str) -> None:
        table.header = [systems[0], *RECALL_COLUMNS]
        for task in tasks:
            if outcome := self.outcomes.get((task, systems[0], "none")):
                recall = outcome.figures["recall"] | {"mean": outcome.figures["uar"]}
                table.rows.append([task, *(f"{recall[name]:.1f}" if name in recall else "" for name in RECALL_COLUMNS)])
            else:
                table.rows.append([task, *[self._absence(table, task, systems[0])] * len(RECALL_COLUMNS)])
            column, mark = self._paper_column(table, task)
            if column in _papers()["second_columns"]:
                figures = _papers()["second_recall"][systems[0].partition("-")[2]][
                    _papers()["second_columns"].index(column)
                ]
                table.rows.append([f"paper{mark}", *(f"{figure:.1f}" for figure in figures)])
