"""Writing every result file."""

import base64
import json
import logging
import sys
from collections import defaultdict
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from emofactor.data.utterance import DIMENSIONS
from emofactor.recipe import models, planning
from emofactor.recipe.plan import Plan
from emofactor.report import card, figures, provenance, rows
from emofactor.report.dimensions import DimensionSection
from emofactor.report.figures import Plot
from emofactor.report.outcome import PREFERRED, Outcome
from emofactor.report.papers import PaperTables
from emofactor.report.section import Section
from emofactor.report.table import Table, markdown_text
from emofactor.run.list_files import is_edited
from emofactor.run.stage_lists import StageLists
from emofactor.stages import STAGES
from emofactor.system.settings import SPEAKER_NORMS
from emofactor.util.drawing import as_files
from emofactor.util.errors import UserError
from emofactor.util.progress import progress_bar
from emofactor.util.text import csv_text, natural
from emofactor.util.workers import Workers

log = logging.getLogger(__name__)


class Files:
    def __init__(self, plan: Plan) -> None:
        self.work = plan.work
        self.written: list[Path] = []
        self.undrawn: set[str] = set()

    def add(self, name: str, content: str | bytes) -> None:
        self.work.write(name, content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        self.written.append(self.work.root / name)

    def table(self, table: Table) -> Table:
        self.add(f"tables/{table.name}.csv", table.csv())
        self.add(f"tables/{table.name}.tex", table.latex())
        return table

    def figures(self, plots: list[Plot], nj: int) -> dict[str, list[dict[str, str]]]:
        """By task, as the page shows them."""
        shown = defaultdict(list)
        workers = Workers(min(nj, len(plots)) if sys.platform == "linux" else 1, processes=True)  # never threads
        with closing(workers), progress_bar("figures", len(plots)) as show:
            drawn = workers.map(as_files, [plot.figure for plot in plots])
            for done, (plot, (images, undrawn)) in enumerate(zip(plots, drawn, strict=True), 1):
                self.undrawn |= undrawn
                for kind, image in images.items():
                    self.add(f"figures/{plot.name}.{kind}", image)
                source = "data:image/svg+xml;base64," + base64.b64encode(images["svg"]).decode()
                shown[plot.task].append({"caption": plot.caption, "source": source})
                show(done)
        return shown

    def section(self, section: Section) -> None:
        for outcome, record in section.records.items():
            self.add(str(record["predictions"]), csv_text(outcome.predictions()))
        for table in [*section.main_tables, section.differences_table]:
            self.table(table)
        if section.all_groups_table.rows:
            self.table(section.all_groups_table)
        if section.suspects:
            self.add(section.suspects.file, csv_text(section.suspects.lines()))

    def dimensions(self, section: DimensionSection) -> DimensionSection:
        for rated in section.rated:
            self.add(rated.file, csv_text(rated.predictions()))
        self.table(section.table)
        return section


def write_all(plan: Plan, nj: int = 1) -> list[Path]:
    """Returns the files, and the archives that they rest on."""
    files = Files(plan)
    experiment = plan.experiment
    if not plan.rows and not plan.general:
        raise UserError(f"the {experiment.name} recipe has nothing to score")
    lists = StageLists(plan.work, planning.plan_key(plan.work))
    lists.require_all()
    plan.users_own = lists.archives.users_own()
    plan.edited_lists = [command for command in STAGES if is_edited(plan.work, command)]
    archives = [job.output for job in plan.jobs]
    files.written += [*archives, *models.publish(plan.work, archives)]
    if plan.general:
        for name, text in card.files_of(plan, plan.general, nj).items():
            if name == "RESULTS.md" and plan.edited_lists:
                text += f"\n{provenance.edited_note('This model', plan.edited_lists)}\n"
            files.add(name, text)
        return files.written
    labelled = [row for row in plan.rows if row.task.target != DIMENSIONS]
    by_task: dict[str, list[Outcome]] = {row.task.name: [] for row in labelled}
    for row in sorted(labelled, key=lambda row: SPEAKER_NORMS.index(row.norm)):
        by_task[row.task.name].append(Outcome(row))
    outcomes = {(task, o.system, o.norm): o for task, own in by_task.items() for o in own}
    sections = []
    with progress_bar("report", len(by_task) or 1) as show:
        for own in by_task.values():
            section = Section(plan, own, outcomes)
            sections.append(section)
            files.section(section)
            show(len(sections))
        show(len(sections) or 1)
    plots = [plot for own in by_task.values() for plot in figures.for_task(plan, own)]
    rated = groupby((row for row in plan.rows if row.task.target == DIMENSIONS), key=lambda row: row.task.name)
    dimensions = [files.dimensions(DimensionSection(plan, list(own))) for _, own in rated]
    plots += [plot for section in dimensions for plot in section.plots]
    page: dict[str, Any] = {
        "title": f"emofactor: {experiment.name}",
        "legend": rows.LEGEND if sections else "",
        "headline": _headline(plan, outcomes),
        "paper_tables": [files.table(table) for table in PaperTables(plan, outcomes)],
        "figures": files.figures([*plots, *figures.for_papers(outcomes)], nj),
        "sections": sections,
        "dimension_tables": [section.table for section in dimensions],
        "absent": _absent(plan),
        "undrawn": _undrawn(files),
        "credits": [
            f"{corpus.title}: {corpus.credit}"
            for corpus in plan.corpora.values()
            if corpus.credit and not corpus.missing
        ],
        "seed": experiment.seed,
        "versions": provenance.versions(),
    }
    results = {
        "recipe": experiment.name,
        "rows": [record for section in sections for record in section.records.values()],
        "dimensions": [record for section in dimensions for record in section.records],
        "baselines": [record for section in sections for record in section.baselines],
        "differences": [record for section in sections for record in section.differences],
        "suspects": [section.suspects.record() for section in sections if section.suspects],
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
    task = plan.rows[0].task
    if provenance.is_synthetic(plan, task):
        return "SYNTHETIC voices: these figures show that the stages work, and say nothing about real speech."
    keys = [(task.name, system, "none") for system in PREFERRED]
    found = [outcomes[key] for key in keys if key in outcomes]
    if not plan.recipe.rows_like_models or not found:
        return ""
    return (
        f"Accuracy on each recording alone (speaker normalisation none; {task.protocol}): "
        + ", ".join(f"{o.system} {o.figures['accuracy']:.1f}" for o in found)
        + "."
    )


def _undrawn(files: Files) -> str:
    if not files.undrawn:
        return ""
    message = (
        "No installed font can draw these labels, so the PDF and PNG figures show boxes for them:"
        f" {', '.join(sorted(files.undrawn, key=natural)[:10])}. Use the SVG figures, or map the labels to other names."
    )
    log.warning(message)
    return message


def _absent(plan: Plan) -> list[str]:
    tasks = defaultdict(list)
    for (task, system), reason in plan.absent.items():
        if system not in plan.recipe.optional_systems and (system or not plan.recipe.takes_test):
            tasks[reason].append(task)
    return [f"{', '.join(dict.fromkeys(names))}: {reason}." for reason, names in tasks.items()]


def _markdown(page: dict[str, Any]) -> str:
    tables = [*page["paper_tables"], *(table for section in page["sections"] for table in section.main_tables)]
    parts = [
        f"# {page['title']}\n",
        *(f"{markdown_text(text)}\n" for text in (page["headline"], page["legend"], page["undrawn"]) if text),
    ]
    parts += [table.markdown() for table in tables + page["dimension_tables"]]
    for title, lines in (("Not run", page["absent"]), ("Data", page["credits"])):
        parts += [f"## {title}\n\n" + "".join(f"- {markdown_text(line)}\n" for line in lines)] if lines else []
    return "\n".join([*parts, f"Seed {page['seed']}, emofactor {page['versions']['emofactor']}.\n"])
