"""Running the missing jobs of one command."""

import logging
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module

from emofactor.errors import UserError
from emofactor.pipeline.jobs import FEATURES, STAGES, STATS, Graph, Job, Stored
from emofactor.pipeline.progress import progress_bar
from emofactor.pipeline.workers import Workers, local_workers
from emofactor.store.workdir import WorkDir

SPARE_BYTES = 20e6
LARGE_JOB_SECONDS = 2 * 3600  # such a job gets all workers to itself

log = logging.getLogger(__name__)


def run_command(command: str, jobs: list[Job], graph: Graph, work: WorkDir, nj: int, cluster: str | None) -> list[str]:
    """Returns the names of the command's archives."""
    own = [job for job in jobs if job.step.command == command]
    pending = [job for job in own if not job.output.path.exists()]
    require([job for job in graph.behind(job.output for job in pending) if job.step.command != command], work)
    for job in set(own).difference(pending):
        _verify(job.output)
    log.info("%d of %d archives are up to date", len(own) - len(pending), len(own))
    if pending:
        _run(command, pending, work, nj, cluster)
    elif own:
        print(f"{command:<22} up to date", file=sys.stderr)
    return [f"exp/{job.output.kind}/{job.output.path.name}" for job in own]


def _run(command: str, pending: list[Job], work: WorkDir, nj: int, cluster: str | None) -> None:
    _check_space(pending, work)
    with closing(_workers(pending, nj, cluster, work)) as workers, progress_bar(command, len(pending)) as show:
        done = 0
        for wave in _waves(pending):
            large = [job for job in wave if job.seconds > LARGE_JOB_SECONDS or len(wave) < workers.count]
            for job in large:
                log.info("%s", execute(job, workers, lambda share, done=done: show(done + share)))  # type: ignore[misc]
                show(done := done + 1)
            small = sorted((job for job in wave if job not in large), key=lambda job: (-job.seconds, -job.size))
            for line in workers.map(execute, small, ahead=256):
                log.info("%s", line)
                show(done := done + 1)


def require(jobs: list[Job], work: WorkDir) -> None:
    """Stop, naming the first stage to run, unless all of these are done."""
    if missing := [job for job in jobs if not job.output.path.exists()]:
        first = min(missing, key=lambda job: list(STAGES).index(job.step.command))
        stage = STAGES[first.step.command]
        raise UserError(
            f"the input from stage {stage} is missing or outdated ({first.description});"
            f" run again with --stage {stage},"
            f" or run 'emofactor {first.step.command} --work {work.root}'"
        )


def execute(job: Job, workers: Workers | None = None, show: Callable[[float], None] = lambda share: None) -> str:
    """Write one job's archive, and return its line for the log."""
    from emofactor.steps.context import Context
    from emofactor.store import archive

    started = time.monotonic()
    module, function = job.step.function.split(".")
    context = Context(job.output, job.description, workers or Workers(), show)
    warnings.filterwarnings("ignore", module="sklearn.neural_network")  # its epochs are a setting, not a failure
    tree = getattr(import_module(f"emofactor.steps.{module}"), function)(context, **job.inputs)
    settings = {name: value for name, value in job.inputs.items() if name.endswith("settings") or name == "seed"}
    header = archive.Header(job.output.kind, job.output.fingerprint, settings, job.description)
    archive.write(job.output.path, header, tree, durable=False)
    context.finish()
    return f"{job.description} -> exp/{job.output.kind}/{job.output.path.name} ({time.monotonic() - started:.2f} s)"


def _workers(jobs: list[Job], nj: int, cluster: str | None, work: WorkDir) -> Workers:
    if cluster:
        from emofactor.pipeline.cluster import Cluster

        return Cluster(cluster, nj, work.root / "log" / "cluster")
    if len(jobs) >= nj > 1 and all(map(_suits_processes, jobs)):
        from emofactor.pipeline.processes import local_processes

        import_module(f"emofactor.steps.{jobs[0].step.function.split('.')[0]}")  # once, not in every worker
        return local_processes(nj)
    return local_workers(nj)


def _suits_processes(job: Job) -> bool:
    """An encoder is one large model, perhaps on a GPU, that all workers must share."""
    return job.step == STATS or (job.step == FEATURES and job.inputs["settings"]["type"] != "encoder")


def _waves(jobs: list[Job]) -> Iterator[list[Job]]:
    while jobs:
        unmade = {job.output.fingerprint for job in jobs}
        ready = {job for job in jobs if unmade.isdisjoint(stored.fingerprint for stored in job.needs)}
        yield [job for job in jobs if job in ready]
        jobs = [job for job in jobs if job not in ready]


def _verify(stored: Stored) -> None:
    from emofactor.steps.reading import opened

    with opened(stored):
        pass


def _check_space(jobs: list[Job], work: WorkDir) -> None:
    needed, free = sum(job.size for job in jobs) + SPARE_BYTES, shutil.disk_usage(work.root).free
    if needed > free:
        raise UserError(
            f"not enough disk space in {work.root}: this stage needs about {needed / 1e6:,.0f} MB,"
            f" and {free / 1e6:,.0f} MB are free"
        )
