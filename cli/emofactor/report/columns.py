"""Results by the other columns of the user's table, such as sex or age."""

import numpy as np

from emofactor.data.fields import NO_VALUE
from emofactor.data.utterance import Utterance
from emofactor.evaluation import groups
from emofactor.report.outcome import Outcome, preferred
from emofactor.report.table import Table, with_interval
from emofactor.system.changes import Change
from emofactor.util.arrays import Array, Settings
from emofactor.util.text import label

NOTE = "Mean recall is over the classes that a group has. Groups may also differ in their speakers and classes."


class ByColumn:
    """The figures of one task for each group of each column."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes
        self.task = outcomes[0].task
        tested = {u.key: u for outcome in outcomes for u in outcome.utterances}
        self.places = {key: place for place, key in enumerate(tested)}
        self.groups: dict[tuple[str, str], Array] = {}  # (column, group) -> a flag for each tested utterance
        self.ungrouped: list[str] = []  # columns with too many different values

        rows = [self._cells_of(u) for u in tested.values()]
        columns = dict.fromkeys(heading for row in rows for heading in row if heading)
        for column in columns:
            cells = [row.get(column, "") for row in rows]
            cells = ["" if label(cell) in NO_VALUE else cell for cell in cells]
            if len(set(map(label, cells))) < 2:
                continue
            found = groups.of_cells(cells)
            self.groups |= {(column, name): members for name, members in found.items()}
            if not found:
                self.ungrouped.append(column)
        self.records = {outcome: self._records(outcome) for outcome in outcomes}

    def _cells_of(self, utterance: Utterance) -> dict[str, str]:
        """The language counts as a column, unless it is what the task predicts."""
        if self.task.target == "language":
            return dict(utterance.columns)
        return {"language": utterance.language, **dict(utterance.columns)}

    def _records(self, outcome: Outcome) -> list[Settings]:
        places = np.array([self.places[u.key] for u in outcome.utterances])
        records = []
        for (column, group), members in self.groups.items():
            if members[places].any():
                trials = outcome.trials.where(members[places])
                speakers = len(np.unique(trials.speakers))
                records.append({"column": column, "group": group, "speakers": speakers, **trials.figures})
        return records

    def of_leading_row(self) -> Table:
        outcome = preferred(self.outcomes)[0]
        title = f"{self.task.name} by the table's columns: {outcome.label}"
        rows = [_cells(record) for record in self.records[outcome]]
        return self._table("groups", title, [], rows, [outcome.changes] * len(rows))

    def of_all_rows(self) -> Table:
        rows = [[o.system, o.norm, *_cells(record)] for o, records in self.records.items() for record in records]
        changed = [outcome.changes for outcome, records in self.records.items() for _ in records]
        title = f"{self.task.name} by the table's columns"
        return self._table("groups-all", title, ["system", "speaker norm"], rows, changed)

    def _table(
        self, suffix: str, title: str, leading: list[str], rows: list[list[str]], changed: list[list[Change]]
    ) -> Table:
        figures = ["accuracy (95% interval)", "mean recall (95% interval)", "macro F1"]
        return Table(
            name=f"{self.task.name}-{suffix}",
            title=title,
            header=[*leading, "column", "group", "speakers", "n", *figures],
            rows=rows,
            notes=[f"Folds: {self.task.protocol}.", NOTE],
            remarks=[f"Too many different values to group: {', '.join(self.ungrouped)}."] if self.ungrouped else [],
            keys=len(leading) + 2,
            changed=changed,
        )


def _cells(record: Settings) -> list[str]:
    return [
        *(str(record[name]) for name in ("column", "group", "speakers", "n")),
        with_interval(record["accuracy"], record["interval"]),
        with_interval(record["uar"], record["uar_interval"]),
        f"{record['macro_f1']:.1f}",
    ]
