"""Writing every result file."""

import json
import logging
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

from emofactor.data.utterance import DIMENSIONS
from emofactor.recipe import models, planning
from emofactor.recipe.changed import behind_row
from emofactor.recipe.plan import Plan
from emofactor.report import card, factors, figures, papers, provenance, rows
from emofactor.report.dimensions import DimensionSection
from emofactor.report.outcome import PREFERRED, Outcome
from emofactor.report.output import Files
from emofactor.report.section import Section
from emofactor.report.table import markdown_text
from emofactor.run.list_files import is_edited
from emofactor.run.stage_lists import StageLists
from emofactor.stages import STAGES
from emofactor.system.settings import SPEAKER_NORMS
from emofactor.util.errors import UserError
from emofactor.util.progress import progress_bar
from emofactor.util.text import csv_text, natural

OPENING = ("headline", "changes", "legend", "undrawn")  # the paragraphs above the tables

log = logging.getLogger(__name__)


def _write_section(files: Files, section: Section) -> None:
    for outcome, record in section.records.items():
        files.add(str(record["predictions"]), csv_text(outcome.predictions()))
    for table in [*section.main_tables, section.differences_table]:
        files.table(table)
    for own in factors.drawn(section.factors):
        files.table(own.table())
    if section.all_groups_table.rows:
        files.table(section.all_groups_table)
    if section.suspects:
        files.add(section.suspects.file, csv_text(section.suspects.lines()))


def _write_dimensions(files: Files, section: DimensionSection) -> DimensionSection:
    for rated in section.rated:
        files.add(rated.file, csv_text(rated.predictions()))
    files.table(section.table)
    return section


def _write_card(files: Files, plan: Plan, texts: dict[str, str]) -> None:
    """A general model's files, with what the user changed."""
    changes = plan.experiment.changes
    for name, text in texts.items():
        if name == "results.json":
            text = json.dumps(json.loads(text) | provenance.of_run(plan), indent=1, ensure_ascii=False) + "\n"
        if name.endswith(".md") and changes:
            text += f"\n{markdown_text(provenance.changes_note(changes))}\n"
        if name == "RESULTS.md" and plan.edited_lists:
            text += f"\n{provenance.edited_note('This model', plan.edited_lists)}\n"
        files.add(name, text)


def write_all(plan: Plan, nj: int = 1) -> list[Path]:
    """Returns the files, and the archives that they rest on."""
    files = Files(plan.work)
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
        _write_card(files, plan, card.files_of(plan, plan.general, nj))
        return files.written
    labelled = [row for row in plan.rows if row.task.target != DIMENSIONS]
    by_task: dict[str, list[Outcome]] = {row.task.name: [] for row in labelled}
    for row in sorted(labelled, key=lambda row: SPEAKER_NORMS.index(row.norm)):
        by_task[row.task.name].append(Outcome(row, behind_row(plan, row)))
    outcomes = {(task, o.system, o.norm): o for task, own in by_task.items() for o in own}
    sections = []
    with progress_bar("report", len(by_task) or 1) as show:
        for own in by_task.values():
            section = Section(plan, own, outcomes)
            sections.append(section)
            _write_section(files, section)
            show(len(sections))
        show(len(sections) or 1)
    colours = figures.system_colours(plan.config.systems)
    plots = [plot for s in sections for plot in figures.for_task(list(s.records), factors.drawn(s.factors), colours)]
    rated = groupby((row for row in plan.rows if row.task.target == DIMENSIONS), key=lambda row: row.task.name)
    dimensions = [_write_dimensions(files, DimensionSection(plan, list(own))) for _, own in rated]
    plots += [plot for section in dimensions for plot in section.plots]
    page: dict[str, Any] = {
        "title": f"emofactor: {experiment.name}",
        "legend": rows.LEGEND if sections else "",
        "headline": _headline(plan, outcomes),
        "changes": provenance.changes_of_report(plan),
        "colours": colours,
        "paper_tables": [files.table(table) for table in papers.tables(plan, outcomes)],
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
        **provenance.of_run(plan),
        "rows": [record for section in sections for record in section.records.values()],
        "dimensions": [record for section in dimensions for record in section.records],
        "baselines": [record for section in sections for record in section.baselines],
        "differences": [record for section in sections for record in section.differences],
        "emotion_factors": [own.record() for section in sections for own in section.factors],
        "suspects": [section.suspects.record() for section in sections if section.suspects],
        "not_run": page["absent"],
        "versions": page["versions"],
    }
    files.record("results.json", results)
    files.page("report.html", "page.html", page)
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
        *(f"{markdown_text(text)}\n" for text in (page[name] for name in OPENING) if text),
    ]
    parts += [table.markdown() for table in tables + page["dimension_tables"]]
    for title, lines in (("Not run", page["absent"]), ("Data", page["credits"])):
        parts += [f"## {title}\n\n" + "".join(f"- {markdown_text(line)}\n" for line in lines)] if lines else []
    return "\n".join([*parts, f"Seed {page['seed']}, emofactor {page['versions']['emofactor']}.\n"])
