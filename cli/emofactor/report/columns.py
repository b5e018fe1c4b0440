"""Results by the other columns of the user's table, such as sex or age."""

import numpy as np

from emofactor.data.fields import NO_VALUE
from emofactor.evaluation import groups
from emofactor.report.outcome import Outcome, preferred
from emofactor.report.table import Table, with_interval
from emofactor.util.arrays import Array, Settings
from emofactor.util.text import label

NOTE = "Mean recall is over the classes that a group has. Groups may also differ in their speakers and classes."


class ByColumn:
    """Of one task."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes, self.task = outcomes, outcomes[0].task
        self.groups: dict[tuple[str, str], Array] = {}  # (column, group) -> which recordings
        self.ungrouped: list[str] = []
        tested = {u.key: u for outcome in outcomes for u in outcome.utterances}
        self.places = {key: place for place, key in enumerate(tested)}
        language = "language" if self.task.target != "language" else ""
        recordings = [{language: u.language, **dict(u.columns)} for u in tested.values()]
        for column in filter(None, dict.fromkeys(heading for cells in recordings for heading in cells)):
            cells = ["" if label(cell := own.get(column, "")) in NO_VALUE else cell for own in recordings]
            if len(set(map(label, cells))) > 1:
                found = groups.of_cells(cells)
                self.groups |= {(column, name): members for name, members in found.items()}
                self.ungrouped += [column] * (not found)
        self.records = {outcome: self._records(outcome) for outcome in outcomes}

    def _records(self, outcome: Outcome) -> list[Settings]:
        places = np.array([self.places[u.key] for u in outcome.utterances])
        return [
            {"column": column, "group": group, "speakers": len(np.unique(trials.speakers)), **trials.figures}
            for (column, group), members in self.groups.items()
            if members[places].any()
            for trials in [outcome.trials.where(members[places])]
        ]

    def of_leading_row(self) -> Table:
        outcome = preferred(self.outcomes)[0]
        title = f"{self.task.name} by the table's columns: {outcome.label}"
        return self._table("groups", title, [], [_cells(record) for record in self.records[outcome]])

    def of_all_rows(self) -> Table:
        rows = [[o.system, o.norm, *_cells(record)] for o, records in self.records.items() for record in records]
        return self._table("groups-all", f"{self.task.name} by the table's columns", ["system", "speaker norm"], rows)

    def _table(self, suffix: str, title: str, leading: list[str], rows: list[list[str]]) -> Table:
        figures = ["accuracy (95% interval)", "mean recall (95% interval)", "macro F1"]
        return Table(
            f"{self.task.name}-{suffix}",
            title,
            [*leading, "column", "group", "speakers", "n", *figures],
            rows,
            [f"Folds: {self.task.protocol}.", NOTE],
            [f"Too many different values to group: {', '.join(self.ungrouped)}."] if self.ungrouped else [],
        )


def _cells(record: Settings) -> list[str]:
    return [
        *(str(record[name]) for name in ("column", "group", "speakers", "n")),
        with_interval(record["accuracy"], record["interval"]),
        with_interval(record["uar"], record["uar_interval"]),
        f"{record['macro_f1']:.1f}",
    ]
