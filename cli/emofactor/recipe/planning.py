"""Planning once. The plan is written as job lists, and made again only when something that it read has changed."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from emofactor.run.list_files import is_edited, list_path, planned_path, write_list
from emofactor.stages import STAGES
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import file_state, fingerprint
from emofactor.util.resources import CONF, PACKAGE

if TYPE_CHECKING:
    from emofactor.recipe.plan import Plan

STEP = "plan"  # its name in the ledger


def refresh(work: WorkDir, nj: int) -> "Plan | None":
    """Bring the job lists up to date. Returns the plan if one had to be made; a large recipe's takes seconds."""
    key = _inputs_key(work)
    if work.ledger.is_finished(STEP, key):
        return None
    from emofactor.recipe import models
    from emofactor.recipe.plan import Plan

    plan = Plan(work, nj)
    files: list[Path | str] = [*write_job_inputs(plan), *plan.outside_files()]
    for command in STAGES:
        write_list(work, command, (job.line() for job in plan.jobs if job.command == command))
        files += [list_path(work, command), planned_path(work, command)]
    work.remember("costs", {work.ledger.name(output): cost for output, cost in plan.graph.costs.items()})
    models.note_planned(plan)
    files += [work.state / f"{name}.json" for name in ("costs", "models", "pins")]
    work.ledger.finish(STEP, key, files)
    return plan


def plan_key(work: WorkDir) -> str:
    """Names the plan that `refresh` found or made. Empty if a list is edited, since that may read any file."""
    if any(is_edited(work, command) for command in STAGES):
        return ""
    step = work.ledger.steps[STEP]
    return fingerprint(step["key"], step["states"])


def write_job_inputs(plan: "Plan") -> list[Path]:
    """The lists of utterances, the manifest and the settings that the jobs read."""
    from emofactor.stages import manifest
    from emofactor.system import settings

    files = plan.graph.files()
    files[plan.chains.data] = manifest.render(u for corpus in plan.corpora.values() for u in corpus.utterances)
    files[plan.chains.settings] = json.dumps(settings.as_file(plan.config), indent=1, ensure_ascii=False)
    for path, text in files.items():
        plan.work.write(plan.work.ledger.name(path), text)
    return list(files)


def _inputs_key(work: WorkDir) -> str:
    """Covers the program, the options and the data directories. The ledger watches the files that these name."""
    experiment = work.recall("experiment")
    program = [*PACKAGE.glob("*.py"), *PACKAGE.glob("*/*.py"), *PACKAGE.glob("report/*.*"), *CONF.iterdir()]
    data = [path for path in work.root.glob("data/*/*") if not path.is_dir()]
    config = work.followed(experiment["config"])  # here too, so that an edit during planning is noticed
    states = {str(path): file_state(path) for path in [*program, *data]}
    states[config] = file_state(config)
    sources = {path.name: work.recall(path.stem) for path in work.state.glob("source-*.json")}
    return fingerprint(sys.executable, str(work.root), experiment, sources, states)
