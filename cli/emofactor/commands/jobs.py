"""`run-jobs`: any list of command lines, or the lists that stage 0 wrote into a work directory."""

from pathlib import Path

import click

from emofactor.commands import calls
from emofactor.commands.common import FOLDER, cluster_option, nj_option, stage, tell_up_to_date
from emofactor.recipe import models, planning
from emofactor.run.list_files import list_path
from emofactor.stages import STAGES
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError


@click.command("run-jobs")
@click.argument("lists", nargs=-1, required=True, metavar="LIST...", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--work", type=FOLDER, envvar="EMOFACTOR_WORK", help="The work directory of log/COMMAND.jobs.")
@nj_option
@cluster_option
def run_jobs(lists: tuple[Path, ...], work: Path | None, nj: int, cluster: str | None) -> None:
    """Run each LIST of command lines in turn, and stop at the first failure.

    Consecutive lines of one stage command run side by side, unless their outputs are up to date. Any other line runs
    in bash.
    """
    for path in lists:
        folder = _work_directory(path, work)
        if not folder:
            _run_own_list(path, nj, cluster)
        elif path.stem == calls.DIARISE:
            calls.run_list(folder, nj, cluster)
        else:
            run_planned(path.stem, folder, nj, cluster)


def run_planned(command: str, folder: Path, nj: int, cluster: str | None) -> None:
    """Run a stage command's list in a recipe's work directory."""
    with stage(command, folder) as work:
        planning.refresh(work, nj)
        key = planning.plan_key(work)
        if key and not list_path(work, command).stat().st_size:
            return
        if _is_finished(work, command, key):
            tell_up_to_date(command)
            return
        from emofactor.run.stage_lists import StageLists  # only now, since it takes most of a second to import

        archives = StageLists(work, key).run(command, nj, cluster)
        work.ledger.finish(command, key, [*archives, *models.publish(work, archives)])


def _is_finished(work: WorkDir, command: str, key: str) -> bool:
    """Whether this list and all earlier ones have run, and none of their archives was touched since."""
    commands = list(STAGES)[: list(STAGES).index(command) + 1]
    with_jobs = [name for name in commands if list_path(work, name).stat().st_size]
    return bool(key) and all(work.ledger.is_finished(name, key) for name in reversed(with_jobs))


def _work_directory(path: Path, work: Path | None) -> Path | None:
    """The one whose planned list this is. None for a list of the user's own."""
    if path.suffix != ".jobs" or path.stem not in (*STAGES, calls.DIARISE):
        return None
    if work and path.parent == Path("log"):
        return work
    folder = WorkDir(path.absolute().parent.parent)
    if path.absolute().parent.name == "log" and (folder.recall("experiment") or folder.recall("calls")):
        return folder.root
    if path.parent == Path("log") and not path.exists():
        raise click.UsageError(f"give the work directory of {path} with --work")
    return None


def _run_own_list(path: Path, nj: int, cluster: str | None) -> None:
    from emofactor.run import lines
    from emofactor.run.freshness import Archives
    from emofactor.run.runner import Runner
    from emofactor.stages.options import parse_job
    from emofactor.store.ledger import Ledger

    if not path.exists():
        raise UserError(f"{path}: no such file")
    archives = Archives(Ledger(Path.cwd()))
    Runner(archives, nj, cluster).run(lines.read(path, parse_job))
