"""All that the report says of one task."""

from emofactor.recipe.plan import Plan
from emofactor.report import baselines, factors, rows
from emofactor.report.columns import ByColumn
from emofactor.report.outcome import Outcome
from emofactor.report.suspect_labels import SuspectLabels, judge_among


class Section:
    def __init__(self, plan: Plan, own: list[Outcome], outcomes: dict[tuple[str, str, str], Outcome]) -> None:
        """`own` are the rows of this task. `outcomes` are those of all tasks, by task, system and normalisation."""
        by_column = ByColumn(own)
        self.records = {o: rows.record(plan, o, outcomes) | {"groups": by_column.records[o]} for o in own}
        self.baselines = baselines.records(own[0])
        self.differences = rows.differences(own)
        self.factors = factors.of_task(plan, own)
        self.best = rows.best_rows(own)[0]
        judge = judge_among(own)
        self.suspects = SuspectLabels(judge) if judge else None

        self.table = rows.task_table(plan, own, self.baselines)
        if self.suspects:
            self.table.remarks.append(self.suspects.note())
        self.splits_table = rows.splits_table(own)
        self.groups_table = by_column.of_leading_row()
        self.all_groups_table = by_column.of_all_rows()
        self.differences_table = rows.differences_table(own, self.differences)
        self.main_tables = [table for table in (self.table, self.splits_table, self.groups_table) if table.rows]
