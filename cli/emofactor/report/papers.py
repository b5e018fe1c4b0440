"""The papers' figures, and their tables with ours beside them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache

from emofactor.recipe.plan import Plan
from emofactor.report.outcome import Outcome
from emofactor.report.provenance import corpus_notes
from emofactor.report.table import CHANGED, NO_FIGURE, Table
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


def mark_of(*outcomes: Outcome) -> str:
    return f" {CHANGED}" if any(outcome.changes for outcome in outcomes) else ""


class PaperTable:
    """What ran of an entry of the tables in conf/papers.yaml."""

    def __init__(self, plan: Plan, outcomes: dict[tuple[str, str, str], Outcome], spec: Settings) -> None:
        self.plan = plan
        self.outcomes = outcomes
        self.spec = spec
        self.measure = spec["measure"]
        self.is_first_paper = spec["name"].startswith("first")
        self.all_systems = spec["systems"]
        if plan.recipe.joins_languages and not spec["tasks"].startswith("lid"):
            self.all_systems = [system.replace("ivector", "twolevel") for system in self.all_systems]
        known = dict.fromkeys([*plan.tasks.listed(), *(task for task, _, _ in outcomes), *self._papers_tasks()])
        self.all_tasks = [task for task in known if re.fullmatch(spec["tasks"], task)]

        norm = "pooled" if self.is_first_paper else "none"
        wanted = (outcomes.get((task, system, norm)) for task in self.all_tasks for system in self.all_systems)
        self.ran = {(o.task.name, o.system): o for o in wanted if o and self._has_figure(o)}
        self.tasks = list(dict.fromkeys(task for task, _ in self.ran))
        self.systems = [name for name in self.all_systems if any(system == name for _, system in self.ran)]

    def _papers_tasks(self) -> list[str]:
        """The first paper's tasks on this recipe's corpora, even where another corpus stands in for one."""
        tasks = (task for system in self.all_systems for task in _papers()["first"].get(system, ()))
        return [task for task in tasks if all(name in self.plan.corpora for name in self._corpora_of(task))]

    def _corpora_of(self, task: str) -> list[str]:
        entries = (self.plan.config.tasks.get(side.partition("-")[0]) for side in task.split("-to-"))
        return [entry.corpus for entry in entries if entry]

    def _remedy(self, task: str) -> str:
        corpora = (self.plan.corpora[name] for name in self._corpora_of(task) if name in self.plan.corpora)
        lacking = " ".join(corpus.missing for corpus in corpora if corpus.missing)
        needed = f", with {_test_side(task)}" if self.measure == "relative_loss" else ""
        return self.plan.absent.get((task, "")) or lacking or f"add to --tasks{needed}"

    def _has_figure(self, outcome: Outcome) -> bool:
        return self.measure != "relative_loss" or relative_loss(outcome, self.outcomes) is not None

    def table(self) -> Table:
        protocols = [f"{o.task.name}: {o.task.protocol}." for o in self.ran.values()]
        notes = [self.spec["note"], *protocols]
        table = Table(name=self.spec["name"], title=self.spec["title"], header=[], rows=[], notes=notes)
        if self.measure == "recall":
            self._fill_recall(table)
        else:
            self._fill(table)
        remarks = [self._missing(), *(note for o in self.ran.values() for note in corpus_notes(self.plan, o.row))]
        table.notes = list(dict.fromkeys(table.notes))
        table.remarks = list(dict.fromkeys(filter(None, remarks)))
        return table

    def _missing(self) -> str:
        """One line: the systems and the paper's columns that have no figure of ours, and how to get them."""
        absent = self.plan.absent
        by_remedy = defaultdict(list)
        for system in self.all_systems:
            for task in (task for task in self.tasks if (task, system) not in self.ran):
                name = f"{system} on {task}" if system in self.systems else system
                by_remedy[absent.get((task, system), "add to --systems")].append(name)
        for task in filter(self._is_missed, self.all_tasks):
            figures = [paper_figure(task, system, self.measure) for system in self.systems]
            theirs = ", ".join(NO_FIGURE if figure is None else f"{figure:.1f}" for figure in figures)
            name = f"{task} (paper: {theirs})" if any(figures) else task
            by_remedy[self._remedy(task)].append(name)
        parts = [f"{', '.join(dict.fromkeys(names))}: {remedy.rstrip('.')}." for remedy, names in by_remedy.items()]
        return " ".join(["Not run:", *parts]) if parts else ""

    def _is_missed(self, task: str) -> bool:
        """Whether the paper has this column, and we have nothing in its place."""
        if task in self.tasks:
            return False
        japanese = _papers()["japanese_tasks"]
        if task in japanese:
            return task == "jtes4-split" and not set(japanese) & set(self.tasks)
        return task == "lid-commonvoice" or any(paper_figure(task, system) for system in self.all_systems)

    def _paper_column(self, table: Table, task: str) -> tuple[str, str]:
        """The paper's column for a task, and the mark that its figures get if the paper used another corpus."""
        if self.is_first_paper or task not in _papers()["japanese_tasks"]:
            return task, ""
        table.notes.append(OTHER_CORPUS)
        return "japanese", " †"

    def _fill(self, table: Table) -> None:
        """A row for each system. Each task has a column of ours, and one of the paper's if it has figures."""
        table.header = ["system"]
        table.rows = [[system] for system in self.systems]
        for task in self.tasks:
            table.header.append(task)
            for row, system in zip(table.rows, self.systems, strict=True):
                outcome = self.ran.get((task, system))
                row.append(self._ours(outcome) if outcome else NO_FIGURE)
            column, mark = self._paper_column(table, task)
            figures = [paper_figure(column, system, self.measure) for system in self.systems]
            if any(figures):
                table.header.append("paper")
                for row, figure in zip(table.rows, figures, strict=True):
                    row.append("" if figure is None else f"{figure:.1f}{mark}")
        for system in self.systems:
            behind = [o for outcome in self.ran.values() if outcome.system == system for o in self._behind(outcome)]
            table.changed.append(list({change.key: change for o in behind for change in o.changes}.values()))

    def _behind(self, outcome: Outcome) -> list[Outcome]:
        """The rows that a cell is worked out from."""
        if self.measure != "relative_loss":
            return [outcome]
        return [outcome, self.outcomes[_test_side(outcome.task.name), outcome.system, outcome.norm]]

    def _ours(self, outcome: Outcome) -> str:
        is_loss = self.measure == "relative_loss"
        value = relative_loss(outcome, self.outcomes) if is_loss else outcome.figures[self.measure]
        spread = f" ± {outcome.figures['spread']:.1f}" if self.measure == "uar" and outcome.task.repeats else ""
        return f"{value:.1f}{spread}{mark_of(*self._behind(outcome))}".replace("-", "−")

    def _fill_recall(self, table: Table) -> None:
        """One system's recall of each emotion. Each task has a row of ours, and one of the paper's if it has one."""
        system = self.systems[0]
        table.header = [system, *RECALL_COLUMNS]
        paper_columns = _papers()["second_columns"]
        backend = system.partition("-")[2]
        for task in self.tasks:
            outcome = self.ran[task, system]
            recall = outcome.figures["recall"] | {"mean": outcome.figures["uar"]}
            cells = [f"{recall[name]:.1f}" if name in recall else "" for name in RECALL_COLUMNS]
            table.rows.append([task + mark_of(outcome), *cells])
            table.changed.append(outcome.changes)
            column, mark = self._paper_column(table, task)
            if column in paper_columns:
                figures = _papers()["second_recall"][backend][paper_columns.index(column)]
                table.rows.append([f"paper{mark}", *(f"{figure:.1f}" for figure in figures)])
                table.changed.append([])


def tables(plan: Plan, outcomes: dict[tuple[str, str, str], Outcome]) -> Iterator[Table]:
    """Those of the recipe's tables of which something ran."""
    for spec in _papers()["tables"]:
        if any(fnmatch(spec["name"], pattern) for pattern in plan.recipe.tables):
            paper_table = PaperTable(plan, outcomes, spec)
            if paper_table.ran:
                yield paper_table.table()
