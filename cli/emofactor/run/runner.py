"""Running the lines of a job list: jobs side by side unless they are up to date, and other lines in a shell."""

import logging
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from emofactor.run.freshness import Archives
from emofactor.run.lines import Line
from emofactor.run.runnable import Cost, Runnable
from emofactor.run.twins import link_twins
from emofactor.util.cache import Cache
from emofactor.util.errors import UserError
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers

SPARE_BYTES = 20e6
LARGE_JOB_SECONDS = 2 * 3600  # of audio; such a job gets all workers to itself
BATCHES_AHEAD = 256  # so that one slow batch does not hold up the others
UNKNOWN_COST = Cost(size=0)

log = logging.getLogger(__name__)


class SkippedError(UserError):
    """A job's failure that does not stop the other jobs."""


class Outcome(NamedTuple):
    checksum: str = ""
    seconds: float = 0.0
    failure: str = ""  # the message of a SkippedError


@dataclass
class Runner:
    archives: Archives
    nj: int
    cluster: str | None = None
    costs: Callable[[], dict[str, Cost]] = dict  # by the output's name in the ledger; asked only if there is work
    before_work: Callable[[int], object] = lambda count: None  # is told how many jobs are about to run
    skipped: dict[Path, str] = field(default_factory=dict)  # output -> why it was not made

    def run(self, lines: Sequence[Line]) -> None:
        try:
            for group in _groups(lines):
                if isinstance(group, str):
                    _run_in_shell(group)
                    self.archives.look_again()
                else:
                    self._run_group(group)
        except KeyboardInterrupt:  # but not after an error, when the disk may be full
            self.archives.save()
            raise
        self.archives.save()

    def _run_group(self, jobs: list[Runnable]) -> None:
        command = jobs[0].command
        keys = self._outdated(jobs)
        log.info("%s: %d of %d archives are up to date", command, len(jobs) - len(keys), len(jobs))
        if not keys:
            print(f"{command:<22} up to date", file=sys.stderr)
            return
        self.before_work(len(keys))
        self.archives.claim(keys)
        first_with_key: dict[str, Runnable] = {}
        twins = {}
        for job in link_twins(keys, self.archives):
            if first_with_key.setdefault(keys[job], job) is not job:
                twins[job] = keys[job]
        self._compute(command, {job: key for key, job in first_with_key.items()})
        link_twins(twins, self.archives)

    def _outdated(self, jobs: list[Runnable]) -> dict[Runnable, str]:
        """The jobs that are not up to date, with their fingerprints."""
        keys = {}
        for batch in _batches(jobs):  # a batch's list of utterances is then read once
            for job in batch:
                try:
                    job.check_inputs()
                    keys[job] = self.archives.key(job)
                except UserError as error:
                    raise UserError(f"{error}\nThe job was: {job.line()}") from error
        return {job: keys[job] for job in jobs if not self.archives.is_ready(job, keys[job])}

    def _compute(self, command: str, keys: dict[Runnable, str]) -> None:
        known_costs = self.costs()
        costs = {job: known_costs.get(self.archives.ledger.name(job.output), UNKNOWN_COST) for job in keys}
        _check_space(self.archives.ledger.root, sum(cost.size for cost in costs.values()))
        large = [job for job in keys if costs[job].seconds > LARGE_JOB_SECONDS]
        small = [job for job in keys if costs[job].seconds <= LARGE_JOB_SECONDS]
        small.sort(key=lambda job: (costs[job].seconds, costs[job].size), reverse=True)
        if len(small) < self.nj and not self.cluster and all(job.divisible for job in small):
            large += small
            small = []
        done = 0
        with progress_bar(command, len(keys) or 1) as show:

            def show_share(share: float) -> None:
                show(done + share)

            for job in large:
                with closing(self._workers([job], alone=True)) as workers:
                    self._finish(job, keys[job], _execute(job, keys[job], workers, show_share, Cache()))
                done += 1
                show(done)
            if small:
                with closing(self._workers(small, alone=False)) as workers:
                    for job, outcome in _side_by_side({job: keys[job] for job in small}, workers):
                        self._finish(job, keys[job], outcome)
                        done += 1
                        show(done)
            show(len(keys) or 1)

    def _workers(self, jobs: list[Runnable], alone: bool) -> Workers:
        return workers_for(jobs, self.nj, self.cluster, self.archives.ledger.root, alone)

    def _finish(self, job: Runnable, key: str, outcome: Outcome) -> None:
        if outcome.failure:
            self.skipped[job.output] = outcome.failure
            log.info("%s  # failed: %s", job.line(), outcome.failure)
        else:
            self.archives.written(job.output, key, outcome.checksum)
            log.info("%s  # %.2f s", job.line(), outcome.seconds)


def workers_for(jobs: Sequence[Runnable], nj: int, cluster: str | None, folder: Path, alone: bool) -> Workers:
    """Processes do whole jobs, and decode. Threads share the arithmetic of one job, or one large network."""
    if cluster:
        from emofactor.run.cluster import Cluster

        return Cluster(cluster, nj, folder / "log" / "cluster")
    loads = {job.load for job in jobs}
    if "network" in loads:
        return Workers(nj)
    return Workers(nj, processes=not alone or "decoding" in loads)


def _groups(lines: Sequence[Line]) -> Iterator[list[Runnable] | str]:
    """Consecutive jobs of one command cannot read each other's outputs, so they may run in any order."""
    group: dict[Path, Runnable] = {}
    command = ""
    for line in lines:
        if group and (isinstance(line, str) or line.command != command or line.output in group):
            yield list(group.values())
            group = {}
        if isinstance(line, str):
            yield line
        else:
            command = line.command
            group[line.output] = line
    if group:
        yield list(group.values())


def _batches(jobs: Sequence[Runnable]) -> list[list[Runnable]]:
    batches = defaultdict(list)
    for job in jobs:
        batches[job.batch].append(job)
    return list(batches.values())


def _side_by_side(keys: dict[Runnable, str], workers: Workers) -> Iterator[tuple[Runnable, Outcome]]:
    """A batch goes to one worker, which does its common work once. That only saves time: no result depends on it."""
    batches = _batches(list(keys))
    if len(batches) < 2 * workers.count:
        batches = [[job] for job in keys]
    orders = [{job: keys[job] for job in batch} for batch in batches]
    for batch, outcomes in zip(batches, workers.map(_execute_batch, orders, ahead=BATCHES_AHEAD), strict=True):
        yield from zip(batch, outcomes, strict=True)


def _execute_batch(keys: dict[Runnable, str]) -> list[Outcome]:
    cache = Cache()
    return [_execute(job, key, Workers(), lambda share: None, cache) for job, key in keys.items()]


def _execute(job: Runnable, key: str, workers: Workers, show: Callable[[float], object], cache: Cache) -> Outcome:
    started = time.monotonic()
    try:
        checksum = job.execute(key, workers, show, cache)
    except SkippedError as error:
        return Outcome(failure=str(error))
    except UserError as error:
        raise UserError(f"{error}\nThe job was: {job.line()}") from error
    return Outcome(checksum, time.monotonic() - started)


def _run_in_shell(line: str) -> None:
    """`emofactor` and `python` are this installation's."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    started = time.monotonic()
    shell = ["bash", "-e", "-o", "pipefail", "-c", line]
    status = subprocess.run(shell, stdin=subprocess.DEVNULL, env=os.environ | {"PATH": path}).returncode
    if status:
        raise UserError(f"this line ended with status {status}: {line}")
    log.info("%s  # %.2f s", line, time.monotonic() - started)


def _check_space(folder: Path, size: float) -> None:
    needed = size + SPARE_BYTES
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise UserError(
            f"not enough disk space in {folder}: this stage needs about {needed / 1e6:,.0f} MB,"
            f" and {free / 1e6:,.0f} MB are free"
        )
