"""Writing every result file."""

import base64
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from emofactor.errors import UserError
from emofactor.evaluation.outcome import Outcome
from emofactor.pipeline.plan import Plan
from emofactor.pipeline.progress import progress_bar
from emofactor.pipeline.runner import require
from emofactor.report import figures, provenance, rows
from emofactor.report.drawing import as_svg
from emofactor.report.papers import PaperTables
from emofactor.report.table import Table, markdown_text
from emofactor.settings import SPEAKER_NORMS
from emofactor.text import csv_text


class Files:
    def __init__(self, plan: Plan) -> None:
        self.work = plan.work
        self.written: list[str] = []

    def add(self, name: str, content: str | bytes) -> None:
        self.work.write(name, content)
        self.written.append(name)

    def table(self, table: Table) -> Table:
        self.add(f"tables/{table.name}.csv", table.csv())
        self.add(f"tables/{table.name}.tex", table.latex())
        return table

    def figure(self, name: str, caption: str, figure: Figure) -> dict[str, str]:
        self.add(f"figures/{name}.svg", image := as_svg(figure))
        return {"caption": caption, "source": "data:image/svg+xml;base64," + base64.b64encode(image).decode()}


def write_all(plan: Plan) -> list[str]:
    """Returns the names of the files."""
    files, experiment = Files(plan), plan.experiment
    if not plan.rows:
        raise UserError(f"the {experiment.name} recipe has nothing to score")
    require(plan.jobs, plan.work)
    ordered = sorted(plan.rows, key=lambda row: SPEAKER_NORMS.index(row.norm))
    by_task: dict[str, list[Outcome]] = {row.task.name: [] for row in plan.rows}
    for row in ordered:
        by_task[row.task.name].append(Outcome(row, experiment.seed))
    outcomes = {(task, o.system, o.norm): o for task, own in by_task.items() for o in own}
    records = {key: rows.record(plan, outcome, outcomes) for key, outcome in outcomes.items()}
    sections = []
    with progress_bar("report", len(by_task)) as show:
        for task, own in by_task.items():
            for outcome in own:
                files.add(records[task, outcome.system, outcome.norm]["predictions"], csv_text(outcome.predictions()))
            sections.append(
                {
                    "table": files.table(rows.task_table(plan, own)),
                    "differences": files.table(rows.differences_table(own)),
                    "figures": [files.figure(f"{task}-{name}", *drawn) for name, *drawn in figures.for_task(plan, own)],  # type: ignore[arg-type]
                    "rows": [(outcome, records[task, outcome.system, outcome.norm]) for outcome in own],
                }
            )
            show(len(sections))
    page: dict[str, Any] = {
        "title": f"emofactor: {experiment.name}",
        "legend": rows.LEGEND,
        "headline": _headline(plan, outcomes),
        "paper_tables": [files.table(table) for table in PaperTables(plan, outcomes)],
        "paper_figures": _figure_3(files, outcomes),
        "sections": sections,
        "absent": _absent(plan),
        "credits": [
            f"{corpus.title}: {corpus.credit}"
            for corpus in plan.corpora.values()
            if corpus.credit and not corpus.missing
        ],
        "seed": experiment.seed,
        "versions": provenance.versions(),
    }
    differences = [
        {"task": task, "row": [a.system, a.norm], "less": [b.system, b.norm], "accuracy": points, "interval": interval}
        for task, own in by_task.items()
        for a, b in rows.comparable(own)
        for points, interval in [a.minus(b)]
    ]
    results = {
        "recipe": experiment.name,
        "rows": list(records.values()),
        "differences": differences,
        "not_run": page["absent"],
        "versions": page["versions"],
    }
    files.add("results.json", json.dumps(results, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    files.add("report.html", template.render(page))
    files.add("RESULTS.md", _markdown(page))
    return files.written


def _headline(plan: Plan, outcomes: dict[tuple[str, str, str], Outcome]) -> str:
    """What a user may expect of predict: the `none` row of the preferred system."""
    if plan.experiment.name == "demo":
        return "SYNTHETIC voices: these figures show that the stages work, and say nothing about real speech."
    task = plan.rows[0].task
    found = [outcomes[key] for system in figures.PREFERRED if (key := (task.name, system, "none")) in outcomes]
    if plan.experiment.name != "custom" or not found:
        return ""
    return (
        f"Accuracy on each recording alone (speaker normalisation none; {task.protocol}): "
        + ", ".join(f"{o.system} {o.figures['accuracy']:.1f}" for o in found)
        + "."
    )


def _figure_3(files: Files, outcomes: dict[tuple[str, str, str], Outcome]) -> list[dict[str, str]]:
    curves = {task: o for (task, system, _), o in outcomes.items() if system == "universal-crf" and o.task.repeats}
    caption = "Second paper, Figure 3: DET curves of the universal CRF for each language, shared speakers"
    return [files.figure("second-figure-3", caption, figures.det_curves(curves))] if curves else []


def _absent(plan: Plan) -> list[str]:
    tasks = defaultdict(list)
    for (task, _), reason in plan.absent.items():
        if plan.experiment.name != "custom" or "extra" in reason or "enrolled" in reason:  # its other rows are optional
            tasks[reason].append(task)
    return [f"{', '.join(dict.fromkeys(names))}: {reason}." for reason, names in tasks.items()]


def _markdown(page: dict[str, Any]) -> str:
    tables = [*page["paper_tables"], *(section["table"] for section in page["sections"])]
    parts = [
        f"# {page['title']}\n",
        *(f"{markdown_text(text)}\n" for text in (page["headline"], page["legend"]) if text),
    ]
    parts += [table.markdown() for table in tables]
    for title, lines in (("Not run", page["absent"]), ("Data", page["credits"])):
        parts += [f"## {title}\n\n" + "".join(f"- {markdown_text(line)}\n" for line in lines)] if lines else []
    return "\n".join([*parts, f"Seed {page['seed']}, emofactor {page['versions']['emofactor']}.\n"])
