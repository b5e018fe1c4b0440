"""Running the jobs of one command that are not up to date."""

import logging
import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from emofactor.recipe.ledger import Ledger, State
from emofactor.recipe.plan import Plan
from emofactor.stages import STAGES, in_recipe
from emofactor.stages.job import Job
from emofactor.store.atomic import partial_name
from emofactor.util.cache import Cache
from emofactor.util.errors import UserError
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers

SPARE_BYTES = 20e6
LARGE_JOB_SECONDS = 2 * 3600  # such a job gets all workers to itself

log = logging.getLogger(__name__)


def run_command(plan: Plan, command: str, jobs: list[Job], nj: int, cluster: str | None) -> list[Path]:
    """Does the command's share of `jobs`. Returns the archives that it made or depends on."""
    ledger, own = Ledger(plan.graph.folder), [job for job in jobs if in_recipe(job.command) == command]
    needed = plan.graph.behind(job.output for job in own)
    require(plan, [job for job in needed if in_recipe(job.command) != command], ledger)
    try:
        for part in STAGES:
            if group := [job for job in own if job.command == part]:
                _run_group(plan, group, ledger, nj, cluster)
    finally:
        if own and sys.exc_info()[0] in (None, KeyboardInterrupt):  # after an error the disk may be full
            ledger.save()
    return [job.output for job in needed]


def require(plan: Plan, jobs: list[Job], ledger: Ledger) -> None:
    """Stop, naming the first stage to run, unless all of these are up to date."""
    for command, stage in STAGES.items():
        own = [job for job in jobs if job.command == command]
        if not own or plan.work.is_current(in_recipe(command), plan.key):
            continue
        for job in own:
            if ledger.state(job, ledger.key(job)) is State.TO_DO:
                raise UserError(
                    f"{job.output}, from stage {stage.number}, is missing or outdated;"
                    f" run again with --stage {stage.number},"
                    f" or run 'emofactor {in_recipe(command)} --work {plan.work.root}'"
                )
    if ledger.seen:
        ledger.save()


def _run_group(plan: Plan, jobs: list[Job], ledger: Ledger, nj: int, cluster: str | None) -> None:
    by_list = sorted(jobs, key=lambda job: str(job.options.get("utterances")))  # each list is then read once
    found = {job: ledger.key(job) for job in by_list}
    keys = {job: found[job] for job in jobs if ledger.state(job, found[job]) is State.TO_DO}
    log.info("%s: %d of %d archives are up to date", jobs[0].command, len(jobs) - len(keys), len(jobs))
    if not keys:
        print(f"{jobs[0].command:<22} up to date", file=sys.stderr)
        return
    ledger.order(keys)
    # Jobs with equal fingerprints are computed once.
    unmade = _link_twins(keys, ledger)
    first = list({keys[job]: job for job in reversed(unmade)}.values())[::-1]
    _check_space(plan, first)
    with progress_bar(jobs[0].command, len(keys)) as show:
        show(done := len(keys) - len(first))
        costs = plan.graph.costs
        large = [job for job in first if costs[job.output].seconds > LARGE_JOB_SECONDS]
        small = sorted(
            set(first).difference(large), key=lambda job: (costs[job.output][::-1], job.output), reverse=True
        )
        if len(small) < nj and not cluster:
            large, small = first, []

        def finished(job: Job, checksum: str, seconds: float) -> None:
            ledger.written(job.output, keys[job], checksum)
            log.info("%s  # %.2f s", job.line(), seconds)

        for job in large:
            with closing(workers_for([job], nj, cluster, plan.work.root, alone=True)) as workers:
                finished(job, *_execute((job, keys[job]), Cache(), workers, lambda share: show(done + share)))
            show(done := done + 1)
        if small:
            with closing(workers_for(small, nj, cluster, plan.work.root, alone=False)) as workers:
                batches = [[(job, keys[job]) for job in batch] for batch in _batches(small, workers.count)]
                for batch, results in zip(batches, workers.map(_execute_all, batches, ahead=256), strict=True):
                    for (job, _), result in zip(batch, results, strict=True):
                        finished(job, *result)
                    show(done := done + len(batch))
    _link_twins({job: keys[job] for job in set(unmade).difference(first)}, ledger)
    _remove_spare_shards(jobs, ledger)


def _batches(jobs: list[Job], workers: int) -> list[list[Job]]:
    """Jobs that read the same audio, frames or vectors go to one worker, which does their common work once."""
    batches = defaultdict(list)
    for job in jobs:
        listed = job.options.get("within") or job.options.get("utterances")
        batches[(job.output.parts[-3], job.output.name) if job.front_end else (*job.inputs, listed)].append(job)
    return list(batches.values()) if len(batches) >= 2 * workers else [[job] for job in jobs]


def _execute_all(orders: list[tuple[Job, str]]) -> list[tuple[str, float]]:
    cache = Cache()
    return [_execute(order, cache) for order in orders]


def _execute(
    order: tuple[Job, str],
    cache: Cache,
    workers: Workers | None = None,
    show: Callable[[float], object] = lambda share: None,
) -> tuple[str, float]:
    (job, key), started = order, time.monotonic()
    try:
        return job.execute(lambda: key, workers or Workers(), show, cache), time.monotonic() - started
    except UserError as error:
        raise UserError(f"{error}\nThe job was: {job.line()}") from error


def workers_for(jobs: list[Job], nj: int, cluster: str | None, folder: Path, alone: bool) -> Workers:
    """Processes do whole jobs, and decode. Threads share the arithmetic of one job, or one large network."""
    if cluster:
        from emofactor.run.cluster import Cluster

        return Cluster(cluster, nj, folder / "log" / "cluster")
    front_ends = [front_end for job in jobs if (front_end := job.front_end)]
    return Workers(nj, processes=(not alone or bool(front_ends)) and not any(entry.threads for entry in front_ends))


def _link_twins(keys: dict[Job, str], ledger: Ledger) -> list[Job]:
    """Links the outputs that exist under another name. Returns the other jobs."""
    holders, links = ledger.holders(set(keys.values())), {}
    for job in (job for job, key in keys.items() if key in holders):
        job.output.parent.mkdir(parents=True, exist_ok=True)
        links[job] = partial_name(job.output)  # renamed only when all are made: an output may be another's holder
        try:
            os.link(holders[keys[job]][0], links[job])
        except OSError:
            shutil.copyfile(holders[keys[job]][0], links[job])
    for job, link in links.items():
        link.replace(job.output)
    # A new link changes its holder's state too. The outputs come last, as a holder may have been replaced by a link.
    for path, job in [*((holders[keys[job]][0], job) for job in links), *((job.output, job) for job in links)]:
        ledger.written(path, keys[job], holders[keys[job]][1])
    return [job for job in keys if job not in links]


def _remove_spare_shards(jobs: list[Job], ledger: Ledger) -> None:
    """A corpus that has shrunk has fewer shards."""
    outputs = {job.output for job in jobs if job.front_end}
    for path in {path for folder in {output.parent for output in outputs} for path in folder.glob("*.h5")} - outputs:
        if ledger.is_ours(path):
            path.unlink()


def _check_space(plan: Plan, jobs: list[Job]) -> None:
    needed = sum(plan.graph.costs[job.output].size for job in jobs) + SPARE_BYTES
    if needed > (free := shutil.disk_usage(plan.work.root).free):
        raise UserError(
            f"not enough disk space in {plan.work.root}: this stage needs about {needed / 1e6:,.0f} MB,"
            f" and {free / 1e6:,.0f} MB are free"
        )
