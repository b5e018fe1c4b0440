"""What the stage commands share: options, the lock, the log, and failures that name it."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emofactor.recipe import freshness
from emofactor.stages import STAGES, in_recipe
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError

if TYPE_CHECKING:
    from emofactor.recipe.plan import Plan

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
FOLDER, FILE = click.Path(file_okay=False, path_type=Path), click.Path(exists=True, dir_okay=False, path_type=Path)

work_option = click.option("--work", type=FOLDER, required=True, envvar="EMOFACTOR_WORK", help="The work directory.")
nj_option = click.option(
    "--nj", type=click.IntRange(1, 1024), default=CORES, envvar="EMOFACTOR_NJ", help="Cores to use."
)
cluster_option = click.option(
    "--cluster",
    metavar="FILE_OR_ADDRESS",
    envvar="EMOFACTOR_CLUSTER",
    help="A Dask scheduler's address, or a YAML file for Slurm, SGE or PBS.",
)
pipes_option = click.option("--allow-pipes", is_flag=True, help="Run the commands in a wav.scp.")
config_option = click.option("--config", type=FILE, help="YAML settings, laid over those in conf/.")

log = logging.getLogger("emofactor")


@contextmanager
def stage(command: str, folder: Path, new: bool = False) -> Iterator[WorkDir]:
    work = WorkDir(folder)
    if not new:
        work.require_prepared()
    work.lock()
    path = work.log_path(command)
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    logging.getLogger("py.warnings").addHandler(handler)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    log.info("emofactor %s", command)
    try:
        yield work
    except (UserError, OSError) as error:
        log.info("failed: %s", error)
        raise UserError(f"{error}\n{command} failed; its log is {path}") from error
    except Exception as error:
        log.info("failed", exc_info=True)
        cause = "out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        raise UserError(f"{cause}\n{command} failed; the details are in its log, {path}") from error
    finally:
        log.removeHandler(handler)
        logging.getLogger("py.warnings").removeHandler(handler)
        with suppress(OSError):
            handler.close()


def unless_current(command: str, work: WorkDir, nj: int, run: Callable[["Plan"], list[Path]]) -> None:
    """Plan and `run`, unless no input has changed, nor any of the files that the last run returned."""
    key = freshness.inputs_key(work)
    if work.is_current("plan", key):
        lists = [work.log_path(part).with_suffix(".jobs") for part in STAGES if in_recipe(part) == command]
        if lists and not any(path.exists() for path in lists):
            return
        if work.is_current(command, key):
            log.info("nothing has changed")
            click.echo(f"{command:<22} up to date", err=True)
            return
    from emofactor.recipe.plan import Plan

    plan = Plan(work, nj)
    plan.key = freshness.inputs_key(work) if freshness.watch(work, plan.outside_files()) else key
    if not work.is_current("plan", plan.key):
        work.mark_current("plan", plan.key, plan.write_lists())
    work.mark_current(command, plan.key, run(plan))
