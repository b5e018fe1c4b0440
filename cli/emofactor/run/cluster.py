"""The same ordered map on Dask: an existing scheduler, or the cluster that a keeper process holds for the run."""

import asyncio
import atexit
import logging
import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from filelock import FileLock

from emofactor.run.cluster_settings import ClusterSettings, check
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import digest
from emofactor.util.workers import Item, Workers, in_order

CONNECT_SECONDS = 30
STOP_SECONDS = 60


class Cluster(Workers):
    """Workers must see the corpus and the work directory under the same paths."""

    def __init__(self, target: str, threads: int, logs: Path) -> None:
        settings = check(target)
        from distributed import Client

        self._target, self._local = target, Workers(threads)
        self._patience = (settings or ClusterSettings(type="local")).wait_seconds
        self._keeper = keeper = KeeperLink(settings, logs.absolute()) if settings else None
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it prints what is raised here anyway
        try:
            self.client = Client(
                keeper.address() if keeper else target,
                security=security(keeper.folder / "key") if keeper else None,
                timeout=CONNECT_SECONDS if keeper else CONNECT_SECONDS / 3,
                set_as_default=False,
            )
            if not settings:
                self.client.wait_for_workers(1, timeout=self._patience)
        except (OSError, RuntimeError, ValueError, TypeError) as error:
            if keeper:
                keeper.check()
            raise UserError(f"the cluster {target} did not answer: {error}") from error
        self.count = settings.jobs * settings.cores if settings else sum(self.client.nthreads().values())

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], ahead: int = 1) -> Iterator[Any]:
        # A task rather than scattered data: the scheduler can make it again when its worker dies.
        shared = self.client.submit(pickle.loads, pickle.dumps(function), pure=False)

        def submit(item: Item) -> SimpleNamespace:
            task = self.client.submit(_call, shared, pickle.dumps(item), pure=False)
            fetch = cache(lambda: asyncio.run_coroutine_threadsafe(self._fetch(task), self.client.loop.asyncio_loop))
            if ahead > 0:  # a result would end with its job; only very large ones wait there for their turn
                fetch()
            return SimpleNamespace(result=lambda: self._wait(fetch()))

        yield from in_order(submit, items, 2 * self.count + ahead)

    async def _fetch(self, task: Any) -> Any:
        result = await self.client.gather(task, asynchronous=True)
        task.release()
        return result

    def _wait(self, result: Future[Any]) -> Any:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        staffed = time.monotonic()
        try:
            while not wait([result], timeout=1).done:
                if self._keeper:
                    self._keeper.check()
                if self.client.status != "running":
                    raise CommClosedError
                if self.client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > self._patience:
                    advice = (
                        f"; if the queue is busy, raise 'wait_seconds'. See {self._keeper.log}" if self._keeper else ""
                    )
                    raise UserError(f"the cluster {self._target} had no worker for {self._patience} seconds{advice}")
            return result.result()
        except KilledWorker as error:
            raise UserError("one shard ended several workers in turn; they may need more memory") from error
        except (CancelledError, CommClosedError) as error:
            if self._keeper:
                self._keeper.check()
            raise UserError(f"the scheduler of the cluster {self._target} is gone; finished work is kept") from error

    @property
    def local(self) -> Workers:
        return self._local

    def close(self) -> None:
        self._local.close()
        self.client.close()


class KeeperLink:
    """Finds or starts the keeper of this run.sh; outside a run, that of this process."""

    def __init__(self, settings: ClusterSettings, logs: Path) -> None:
        import psutil

        run, work = os.environ.get("EMOFACTOR_RUN_PID"), os.environ.get("EMOFACTOR_WORK")
        if run and work and psutil.pid_exists(int(run)):
            owner, parent = int(run), Path(work).absolute() / ".emofactor"
        else:
            owner, parent = os.getpid(), logs
        # Workers open relative paths, so a command in another directory cannot share them.
        self.folder = parent / f"cluster-{owner}-{digest(repr((settings, Path.cwd())).encode())[:8]}"
        self.log = logs / "keeper.log"
        logs.mkdir(parents=True, exist_ok=True)
        with FileLock(parent / "cluster.lock"):
            with suppress(OSError, ValueError, psutil.Error):
                self._process = psutil.Process(int((self.folder / "pid").read_text()))
                if str(self.folder) in self._process.cmdline():
                    return
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(0o700)
            (self.folder / "settings").write_text(settings.model_dump_json(), encoding="utf-8")
            with self.log.open("ab") as log:
                # Its own session keeps Ctrl-C from it. It inherits no descriptor, so not the work directory's lock.
                self._process = psutil.Popen(
                    [sys.executable, "-P", "-m", f"{__name__}_keeper", self.folder, logs, str(owner)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            (self.folder / "pid").write_text(f"{self._process.pid}\n")
        if owner == os.getpid():
            atexit.register(self.stop)  # a run.sh does this in `finish`

    def address(self) -> str:
        while not (self.folder / "address").exists():
            self.check()
            time.sleep(0.1)
        self.check()
        return (self.folder / "address").read_text()

    def check(self) -> None:
        if (self.folder / "error").exists():
            raise UserError((self.folder / "error").read_text(encoding="utf-8"))
        if not is_running(self._process):
            raise UserError(f"the cluster's scheduler has ended; finished work is kept. See {self.log}")

    def stop(self) -> None:
        with suppress(FileNotFoundError):
            (self.folder / "stop").touch()
        deadline = time.monotonic() + STOP_SECONDS
        while is_running(self._process) and time.monotonic() < deadline:
            time.sleep(0.05)
        shutil.rmtree(self.folder, ignore_errors=True)


def is_running(process: Any) -> bool:
    import psutil

    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def security(key: Path) -> Any:
    """One file holds the run's key and its self-signed certificate, for the scheduler, the workers and the clients."""
    from distributed import Security

    files = ("ca_file", "client_cert", "client_key", "scheduler_cert", "scheduler_key")
    return Security(require_encryption=True, **{f"tls_{name}": str(key) for name in files})


def _call(function: Callable[[Any], Any], item: bytes) -> Any:
    _use_one_blas_thread()
    return function(pickle.loads(item))


@cache
def _use_one_blas_thread() -> None:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
