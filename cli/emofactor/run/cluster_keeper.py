"""The process that keeps a cluster for a run: it holds the scheduler, and replaces the jobs that end.

It shares a private folder with the run. It reads `settings` and `stop` there, and writes `key`, `address` and `error`.
"""

import asyncio
import itertools
import logging
import os
import re
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from distributed import Scheduler, SchedulerPlugin, Security

from emofactor.run.cluster import is_running, security
from emofactor.run.cluster_jobs import ENDED, LOOPBACK, new_job
from emofactor.run.cluster_settings import ClusterSettings
from emofactor.store.atomic import write_bytes

POLL_SECONDS = 0.2
QUEUE_SECONDS = 120  # for sbatch, qdel and the like to answer
START_SECONDS = 600  # from a job's first line to its worker's connection
TRIES = 3
TRIES_ONCE_WORKING = 8  # their pauses outlast a restart of the queue's server

log = logging.getLogger(__name__)


class Watch(SchedulerPlugin):
    """Notes which workers came and went, and whether the work still advances.

    Dask blames every task that a dying worker holds, so a few walltimes would fail a sound task. Here a setback is
    a worker that held tasks when it ended, and in whose whole life no task finished anywhere.
    """

    def __init__(self) -> None:
        self.joined: set[str] = set()
        self.left: set[str] = set()
        self.setbacks: list[str] = []  # in a row; workers that lived at the same time count once
        self._names: dict[str, str] = {}
        self._newcomers: set[str] = set()  # joined since the last finished task or setback
        self._finished: set[object] = set()  # making a lost result again is no advance

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        name = self._names[worker] = scheduler.workers[worker].name
        self.joined.add(name)
        self._newcomers.add(name)

    def transition(self, key: object, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        if finish == "forgotten":
            self._finished.discard(key)
        elif finish == "memory" and key not in self._finished:
            self._finished.add(key)
            self._newcomers.clear()
            self.setbacks.clear()

    def log_event(self, topic: str, msg: Any) -> None:
        if topic in self._names and msg.get("action") == "remove-worker":
            self.left.add(name := self._names.pop(topic))
            if msg["processing-tasks"] and name in self._newcomers:
                self.setbacks.append(name)
                self._newcomers.clear()


class Keeper:
    def __init__(self, folder: Path, logs: Path, owner: psutil.Process) -> None:
        self.folder, self.logs, self.owner, self.directory = folder, logs, owner, Path.cwd()
        self.settings = ClusterSettings.model_validate_json((folder / "settings").read_bytes())
        self.watch, self.ending = Watch(), asyncio.Event()
        self.failures = [0] * self.settings.jobs  # in a row, for each place in the queue
        self.names = (f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{number}" for number in itertools.count(1))

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, (self.folder / "stop").touch)
        os.chdir(self.logs)  # queues put their own output where a job was submitted
        try:
            await self._serve()
        except Exception as error:
            log.exception("the scheduler failed")
            self._fail(f"the cluster's scheduler failed: {error}")
        while self._is_wanted():  # the run has yet to read the error
            await asyncio.sleep(POLL_SECONDS)
        shutil.rmtree(self.folder, ignore_errors=True)

    async def _serve(self) -> None:
        settings, made = self.settings, Security.temporary()
        (key := self.folder / "key").touch(0o600)
        key.write_text(made.tls_worker_cert + made.tls_worker_key)
        host = settings.host or ("127.0.0.1" if settings.type == "local" and not settings.interface else None)
        async with Scheduler(
            host=host,
            interface=None if host else settings.interface or None,
            protocol="tls",
            security=security(key),
            dashboard=False,
            dashboard_address=LOOPBACK,
            allowed_failures=sys.maxsize,
            plugins=[self.watch],
        ) as scheduler:
            write_bytes(self.folder / "address", scheduler.address.encode())
            places = asyncio.gather(*(self._keep_filled(place, scheduler.address) for place in range(settings.jobs)))
            while self._is_wanted() and not places.done() and await self._pause():
                if len(self.watch.setbacks) >= TRIES:
                    self._fail(
                        f"{TRIES} jobs in turn ended before they finished a task; raise 'walltime' (it is"
                        f" {settings.walltime}) or 'memory' (it is {settings.memory})."
                        f" The last job's log is {self.logs / self.watch.setbacks[-1]}.log"
                    )
            self.ending.set()
            await places

    async def _keep_filled(self, place: int, address: str) -> None:
        while not self.ending.is_set():
            path = self.logs / f"{next(self.names)}.log"
            job = new_job(self.settings, address, self.folder / "key", self.directory, path)
            try:
                await asyncio.wait_for(job.start(), QUEUE_SECONDS)
            except (OSError, RuntimeError, ValueError) as error:
                answer = str(error).rpartition("stderr:")[2].strip() or str(error) or "no answer"
                problem = f"the queue did not take the cluster's jobs: {answer}"
            else:
                log.info("job %s is submitted; its log is %s", job.job_id, path.name)
                try:
                    if not (problem := await self._await_worker(path)):
                        self.failures[place] = 0
                        while path.stem not in self.watch.left and await self._pause():
                            pass
                finally:
                    with suppress(OSError):
                        await asyncio.wait_for(job.close(), QUEUE_SECONDS)
            if problem:
                log.warning("%s", problem)
                self.failures[place] += 1
                if min(self.failures) >= (TRIES_ONCE_WORKING if self.watch.joined else TRIES):
                    self._fail(problem)
                await self._pause(min(2 ** (self.failures[place] - 1), 60))

    async def _await_worker(self, path: Path) -> str:
        """Why the job with this log gave no worker; empty if it gave one."""
        patience, deadline = START_SECONDS, float("inf")
        if limit := re.fullmatch(r"0+:(\d+):(\d+)", self.settings.walltime):
            patience = min(patience, 60 * int(limit[1]) + int(limit[2]) + 5)
        while await self._pause() and path.stem not in self.watch.joined:
            if path.exists():  # the job has left the queue
                deadline = min(deadline, time.monotonic() + patience)
                text = path.read_text(errors="replace").strip()
                if text.endswith(ENDED) or time.monotonic() > deadline:
                    heading = f"the cluster's jobs end before they reach the scheduler. The end of {path}:"
                    return "\n  ".join([heading, *text.splitlines()[-6:]])
        return ""

    async def _pause(self, seconds: float = POLL_SECONDS) -> bool:
        """Whether the cluster goes on."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ending.wait(), seconds)
        return not self.ending.is_set()

    def _is_wanted(self) -> bool:
        return is_running(self.owner) and self.folder.exists() and not (self.folder / "stop").exists()

    def _fail(self, message: str) -> None:
        self.ending.set()
        write_bytes(self.folder / "error", message.encode(errors="replace"))


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    logging.getLogger("distributed").setLevel(logging.WARNING)
    try:
        owner = psutil.Process(int(sys.argv[3]))
    except psutil.NoSuchProcess:
        shutil.rmtree(sys.argv[1])
    else:
        asyncio.run(Keeper(Path(sys.argv[1]), Path(sys.argv[2]), owner).run())
