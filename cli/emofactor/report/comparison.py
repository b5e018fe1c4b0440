"""Several runs side by side: the settings that differ, each row, paired differences, and a curve."""

from statistics import fmean, stdev

from emofactor.report import figures, runs
from emofactor.report.figures import Plot
from emofactor.report.output import Files
from emofactor.report.runs import Group, RowKey, Run
from emofactor.report.table import CHANGED, NO_FIGURE, Table, with_interval
from emofactor.store.workdir import WorkDir
from emofactor.system import settings
from emofactor.system.changes import Change, as_text, in_words
from emofactor.util.arrays import Settings
from emofactor.util.drawing import new_figure
from emofactor.util.errors import UserError

MEASURES = {"accuracy": "accuracy", "uar": "mean recall"}
ROW_HEADER = ["task", "system", "speaker norm"]
MAX_CURVES = 12  # in one figure
LOG_RATIO = 8  # values that span this factor get a logarithmic axis
PAGE = "compare.html"


class Comparison:
    """Differences are taken from the first run's group."""

    def __init__(self, found: list[Run], measure: str) -> None:
        self.measure = measure
        self.groups = runs.grouped(found)
        self.first = self.groups[0]
        self.swept = self._swept()
        if self.swept:
            self.groups.sort(key=lambda group: group.settings[self.swept])
        self.others = [group for group in self.groups if group is not self.first]
        self.keys = [key for key in found[0].rows if self._is_shared(key)]
        self.left_out = list(dict.fromkeys(key for run in found for key in run.rows if key not in self.keys))
        for run in found:
            if not any(key in run.rows for key in self.keys):
                apart = min(found[1:], key=lambda other: len(other.rows.keys() & found[0].rows.keys()))
                raise UserError(
                    f"{found[0].folder} and {apart.folder} have no row in common, so nothing can be paired: they ran"
                    f" {_summary(found[0])}; and {_summary(apart)}. Run them with the same --systems and --tasks"
                )
        self.unpaired: list[str] = []  # why some differences are missing
        self.differences = self._differences()

    def _is_shared(self, key: RowKey) -> bool:
        return self.first.has(key) and (not self.others or any(group.has(key) for group in self.others))

    def _swept(self) -> str:
        """The setting, if only one differs and it is a number."""
        if len(self.first.settings) != 1:
            return ""
        (key,) = self.first.settings
        values = [group.settings[key] for group in self.groups]
        return key if all(type(value) in (int, float) for value in values) and len(set(values)) == len(values) else ""

    def _differences(self) -> dict[tuple[RowKey, str], Settings]:
        """By row and group."""
        theirs = {key: self.first.answers(key) for key in self.keys}
        differences = {}
        for group in self.others:
            causes = {}
            shared = list(filter(group.has, self.keys))
            for key in shared:
                ours = group.answers(key)
                if cause := runs.mismatch(theirs[key], ours):
                    causes[key] = f"{self.first.name} and {group.name} cannot be paired: in {key.task}, {cause}"
                    continue
                trials, less = runs.paired_trials(ours, theirs[key])
                points, interval = trials.minus(less, self.measure)
                differences[key, group.name] = {"difference": points, "interval": interval}
            if causes and len(causes) == len(shared):
                remedy = "Give both the same corpus and labels, and for random splits the same seeds"
                raise UserError(f"{causes[shared[0]]}. {remedy}")
            self.unpaired += dict.fromkeys(f"{cause}." for cause in causes.values())
        return differences

    def tables(self) -> list[Table]:
        return [self._settings_table(), self._rows_table(), *([self._differences_table()] if self.others else [])]

    def _settings_table(self) -> Table:
        rows = [
            [key, *(NO_FIGURE if g.settings[key] is None else as_text(g.settings[key]) for g in self.groups)]
            for key in self.first.settings
        ]
        rows.append(["seed", *(", ".join(map(str, group.seeds)) for group in self.groups)])
        changes = self.first.runs[0].changes
        shared = [Change(key, **change) for key, change in changes.items() if key not in self.first.settings]
        table = Table("settings", "Settings that differ", ["setting", *(group.name for group in self.groups)], rows)
        if shared:
            table.notes.append(f"Changed in all of them: {in_words(shared)}.")
        changed = {name for group in self.groups for name in group.runs[0].changes}
        if idle := [name for name in self.first.settings if name in changed.difference(self._used_changes())]:
            table.remarks.append(f"No row here rests on {', '.join(idle)}; see the top of each RESULTS.md.")
        return table

    def _used_changes(self) -> list[str]:
        behind = (_changes_behind(group, key) for group in self.groups for key in filter(group.has, self.keys))
        return list(dict.fromkeys(name for changes in behind for name in changes))

    def _rows_table(self) -> Table:
        records = [self.first.runs[0].rows[key] for key in self.keys]
        table = Table(
            name="rows",
            title=f"{MEASURES[self.measure].capitalize()} (%)",
            header=[*ROW_HEADER, *(group.name for group in self.groups)],
            rows=[[*key, *(self._cell(group, key) for group in self.groups)] for key in self.keys],
            notes=list(dict.fromkeys(f"{record['task']}: {record['folds']}." for record in records)),
            keys=len(ROW_HEADER),
        )
        if used := self._used_changes():
            table.notes.append(f"{CHANGED} Rests on changed settings: {', '.join(used)}.")
        if any(len(group.runs) > 1 for group in self.groups):
            table.notes.append("With several seeds: their mean ± standard deviation.")
        if any(record["synthetic"] for record in records):
            table.title += " on SYNTHETIC voices"
        if self.left_out:
            names = dict.fromkeys(f"{key.system} on {key.task}" for key in self.left_out)
            table.remarks.append(f"Left out, with nothing to pair them with: rows of {', '.join(names)}.")
        return table

    def _cell(self, group: Group, key: RowKey) -> str:
        if not group.has(key):
            return NO_FIGURE
        values = group.figures(key, self.measure)
        spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
        mark = f" {CHANGED}" if _changes_behind(group, key) else ""
        return f"{fmean(values):.1f}{spread}{mark}"

    def _differences_table(self) -> Table:
        def cell(key: RowKey, group: Group) -> str:
            found = self.differences.get((key, group.name))
            return with_interval(found["difference"], found["interval"]) if found else NO_FIGURE

        notes = [
            "Two runs differ when the interval leaves out 0. It counts speakers and recordings, and is not corrected"
            " for the number of pairs."
        ]
        if any(len(group.runs) > 1 for group in self.groups):
            notes.append("With several seeds, each recording counts once, with its share of right answers.")
        return Table(
            name="differences",
            title=f"Paired differences in {MEASURES[self.measure]} from {self.first.name}: points (95% interval)",
            header=[*ROW_HEADER, *(group.name for group in self.others)],
            rows=[[*key, *(cell(key, group) for group in self.others)] for key in self.keys],
            notes=notes,
            remarks=self.unpaired,
            keys=len(ROW_HEADER),
        )

    def curves(self, colours: dict[str, str]) -> list[Plot]:
        """A figure for each task, or several if it has many rows."""
        plots = []
        for task in dict.fromkeys(key.task for key in self.keys) if self.swept else ():
            keys = [key for key in self.keys if key.task == task]
            for start in range(0, len(keys), MAX_CURVES):
                name = f"{task}-curve" + (f"-{start // MAX_CURVES + 1}" if start else "")
                plots.append(self._curve(name, keys[start : start + MAX_CURVES], colours))
        return plots

    def _curve(self, name: str, keys: list[RowKey], colours: dict[str, str]) -> Plot:
        figure = new_figure()
        axes = figure.subplots()
        for key in keys:
            by_value = {g.settings[self.swept]: g.figures(key, self.measure) for g in self.groups if g.has(key)}
            means = [fmean(values) for values in by_value.values()]
            spreads = [stdev(values) if len(values) > 1 else 0 for values in by_value.values()]
            line = figures.style(colours, key.system, key.norm)
            axes.plot(
                list(by_value),
                means,
                marker=figures.marker(key.norm),
                markersize=3,
                label=f"{key.system}, {key.norm}",
                **line,
            )
            axes.errorbar(list(by_value), means, spreads, fmt="none", color=line["color"], linewidth=0.7)
        values = [group.settings[self.swept] for group in self.groups]
        if values[0] > 0 and values[-1] >= LOG_RATIO * values[0]:
            axes.set_xscale("log")
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.minorticks_off()
        axes.set(xlabel=self.swept, ylabel=f"{MEASURES[self.measure]} (%)")
        axes.grid(alpha=0.3)
        figures.add_legend(figure, *axes.get_legend_handles_labels())
        caption = f"{keys[0].task}: {MEASURES[self.measure]} against {self.swept}"
        if any(len(group.runs) > 1 for group in self.groups):
            caption += "; a bar is the seeds' standard deviation"
        return Plot("", name, caption, figure)

    def record(self) -> Settings:
        rows = []
        for key in self.keys:
            for group in (group for group in self.groups if group.has(key)):
                values = group.figures(key, self.measure)
                about = {"task": key.task, "system": key.system, "speaker_norm": key.norm, "group": group.name}
                spread = stdev(values) if len(values) > 1 else None
                found = {"by_seed": values, "mean": fmean(values), "spread": spread}
                rows.append(about | found | self.differences.get((key, group.name), {}))
        groups = [
            {"name": g.name, "work": [str(run.folder) for run in g.runs], "seeds": g.seeds, "settings": g.settings}
            for g in self.groups
        ]
        return {"measure": self.measure, "differences_from": self.first.name, "groups": groups, "rows": rows}

    def write(self, folder: WorkDir) -> None:
        files = Files(folder)
        colours = figures.system_colours([*settings.load().systems, *(key.system for key in self.keys)])
        curves = self.curves(colours)
        page = {
            "title": "emofactor: comparison",
            "tables": [files.table(table) for table in self.tables()],
            "curves": files.figures(curves, nj=1)[""] if curves else [],
            "colours": colours,
        }
        files.record("compare.json", self.record())
        files.page(PAGE, "comparison.html", page)


def _changes_behind(group: Group, key: RowKey) -> Settings:
    return group.runs[0].rows[key]["changed_settings"]


def _summary(run: Run) -> str:
    systems = dict.fromkeys(key.system for key in run.rows)
    tasks = dict.fromkeys(key.task for key in run.rows)
    return f"{', '.join(systems)} on {', '.join(tasks)}"
