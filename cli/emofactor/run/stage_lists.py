"""The lists of the stage commands in a work directory, where each list reads what the earlier ones wrote."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from emofactor.run import lines
from emofactor.run.freshness import GuardedArchives
from emofactor.run.lines import Line
from emofactor.run.list_files import is_edited, list_path, planned_path
from emofactor.run.runnable import Cost
from emofactor.run.runner import Runner
from emofactor.stages import STAGES, in_recipe
from emofactor.stages.job import Job
from emofactor.stages.options import parse_job
from emofactor.store import rows
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError

log = logging.getLogger(__name__)


class StageLists:
    """`key` is the one under which the ledger notes finished lists. With an empty one, every job is checked."""

    def __init__(self, work: WorkDir, key: str) -> None:
        self.work = work
        self.key = key
        self.archives = GuardedArchives(work.ledger)
        self._lines = cache(lambda path: lines.read(path, parse_job))
        self._parts = cache(rows.parts)

    def run(self, command: str, nj: int, cluster: str | None) -> list[Path]:
        """Returns the outputs of the list's jobs, and the archives that they read."""
        listed = self._lines(list_path(self.work, command))
        jobs = self.jobs(command)
        self.require(self._behind(jobs, command))
        if is_edited(self.work, command):
            log.warning("%s was edited, and runs as it is", list_path(self.work, command))
        self.run_lines(listed, nj, cluster)
        ran = set(listed)
        self.require([job for job in jobs if job not in ran])
        if command == "extract-features":
            self._remove_spare_shards(jobs)
        return [*self._inputs(jobs), *(job.output for job in jobs)]

    def run_lines(self, listed: Iterable[Line], nj: int, cluster: str | None) -> None:
        Runner(self.archives, nj, cluster, self._costs).run(list(listed))

    def jobs(self, command: str) -> list[Job]:
        """One for each output. Where the user took a line out or gave it to another program, it is the planned job."""
        paths = [planned_path(self.work, command), list_path(self.work, command)]
        found = [line for path in paths if path.exists() for line in self._lines(path)]
        return list({job.output: job for job in found if isinstance(job, Job)}.values())

    def require_all(self) -> None:
        self.require([job for command in STAGES if not self._is_finished(command) for job in self.jobs(command)])

    def require(self, jobs: list[Job]) -> None:
        """Stop, naming the first stage to run, unless all of these are up to date."""
        for job in jobs:
            if not job.output.exists() or not self.archives.is_ready(job, self.archives.key(job)):
                raise self._outdated(job)
        self.archives.save()

    def _outdated(self, job: Job) -> UserError:
        number = STAGES[job.command].number
        message = (
            f"{job.output}, from stage {number}, is missing or outdated; run again with --stage {number},"
            f" or run 'emofactor {in_recipe(job.command)} --work {self.work.root}'"
        )
        if is_edited(self.work, job.command):
            message += f". You have edited {list_path(self.work, job.command)}: it needs a line that writes this file"
        return UserError(message)

    def _is_finished(self, command: str) -> bool:
        if self.key and not list_path(self.work, command).stat().st_size:
            return True
        return self.work.ledger.is_finished(command, self.key)

    def _behind(self, jobs: list[Job], command: str) -> list[Job]:
        """The jobs of earlier lists that these need, directly or not, but for those of finished lists."""
        earlier = list(STAGES)[: list(STAGES).index(command)]
        unfinished = [name for name in earlier if not self._is_finished(name)]
        if not unfinished:
            return []
        wanted = set(self._inputs(jobs))
        needed: list[Job] = []
        for name in reversed(earlier[earlier.index(unfinished[0]) :]):
            own = [job for job in self.jobs(name) if job.output in wanted]
            wanted.update(self._inputs(own))
            if name in unfinished:
                needed = own + needed
        return needed

    def _inputs(self, jobs: list[Job]) -> list[Path]:
        sources = dict.fromkeys(source for job in jobs for source in job.inputs)
        return [part for source in sources if source.exists() for part in self._parts(source)] + list(sources)

    def _costs(self) -> dict[str, Cost]:
        return {name: Cost(*fields) for name, fields in (self.work.recall("costs") or {}).items()}

    def _remove_spare_shards(self, jobs: list[Job]) -> None:
        """A corpus that has shrunk has fewer shards."""
        outputs = {job.output for job in jobs}
        for folder in {output.parent for output in outputs}:
            for path in set(folder.glob("*.h5")) - outputs:
                if self.archives.is_ours(path):
                    path.unlink()
