"""The same ordered map on Dask: an existing scheduler, or a cluster that a YAML file describes."""

import logging
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from emofactor.errors import UserError, unknown
from emofactor.pipeline.workers import Item, Workers, in_order, local_workers

QUEUES = {"slurm": "SLURMCluster", "sge": "SGECluster", "pbs": "PBSCluster"}
DEFAULTS: dict[str, Any] = {
    "type": "",
    "jobs": 2,
    "cores": 1,
    "memory": "4GB",
    "walltime": "01:00:00",
    "queue": "",
    "account": "",
    "interface": "",
    "host": "",
    "directives": [],
    "prologue": [],
    "wait_seconds": 3600,
}
LOOPBACK = "127.0.0.1:0"  # Dask serves health pages even without a dashboard
CONNECT_SECONDS = 10


def check(target: str) -> dict[str, Any] | None:
    """The description of a cluster to start; None for an address."""
    if not find_spec("distributed") or not find_spec("dask_jobqueue"):
        raise UserError("--cluster needs the cluster extra: pip install '.[cluster]' in the checkout")
    if not Path(target).is_file():
        if not target.rpartition(":")[2].isdigit():
            raise UserError(f"--cluster {target}: neither a file nor an address such as tls://host:8786")
        return None
    from emofactor.settings import read_yaml

    spec: dict[str, Any] = dict(DEFAULTS)
    for name, value in read_yaml(Path(target)).items():
        if name not in DEFAULTS:
            raise unknown(f"setting in {target}:", name, DEFAULTS)
        if isinstance(DEFAULTS[name], int) and not (str(value).isdecimal() and int(value)):
            raise UserError(f"{target}: '{name}' must be a whole number above 0")
        spec[name] = (
            [value] if isinstance(DEFAULTS[name], list) and isinstance(value, str) else type(DEFAULTS[name])(value)
        )
    spec["type"] = spec["type"].lower()
    if spec["type"] not in (*QUEUES, "local"):
        raise unknown(f"type of cluster in {target}:", spec["type"], (*QUEUES, "local"))
    return spec


class Cluster(Workers):
    """Workers must see the corpus and the work directory under the same paths."""

    def __init__(self, target: str, threads: int, logs: Path) -> None:
        spec = check(target)
        from distributed import Client

        self._local, self._stack = local_workers(threads), ExitStack()
        try:
            scheduler: Any = target
            if spec:
                logs.mkdir(parents=True, exist_ok=True)
                keys = self._stack.enter_context(
                    TemporaryDirectory(prefix="keys-", dir=logs)
                )  # only the user can read it
                scheduler = self._stack.enter_context(_start(spec, logs, keys))
            self.client = self._stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
            if spec:
                logging.getLogger("tornado.application").disabled = True  # it prints what is raised here anyway
                scheduler.sync(_submit, scheduler, spec["jobs"])
            self.client.wait_for_workers(1, timeout=(spec or DEFAULTS)["wait_seconds"])
        except (OSError, RuntimeError, ValueError) as error:
            with suppress(AssertionError, RuntimeError):  # Dask objects to closing jobs that never started
                self.close()
            raise UserError(f"the cluster {target} did not start or answer: {error}") from error
        self.count = spec["jobs"] * spec["cores"] if spec else sum(self.client.nthreads().values())

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], ahead: int = 1) -> Iterator[Any]:
        from distributed import KilledWorker

        # A task rather than scattered data: the scheduler can make it again when its worker dies.
        shared = self.client.submit(pickle.loads, pickle.dumps(function), pure=False)
        try:
            yield from in_order(
                lambda item: self.client.submit(_call, shared, pickle.dumps(item), pure=False),
                items,
                2 * self.count + ahead,
            )
        except KilledWorker as error:
            raise UserError("one shard ended several workers in turn; they may need more memory") from error

    @property
    def local(self) -> Workers:
        return self._local

    def close(self) -> None:
        self._local.close()
        self._stack.close()


def _start(spec: dict[str, Any], logs: Path, keys: str) -> Any:
    if spec["type"] == "local":
        from distributed import LocalCluster

        return LocalCluster(
            n_workers=0,
            threads_per_worker=spec["cores"],
            memory_limit=spec["memory"],
            host="127.0.0.1",
            security=True,
            dashboard_address=LOOPBACK,
            worker_dashboard_address=LOOPBACK,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
        )
    import dask_jobqueue

    account = {"project" if spec["type"] == "sge" else "account": spec["account"] or None}
    host = {"host": spec["host"]} if spec["host"] else {}
    return getattr(dask_jobqueue, QUEUES[spec["type"]])(
        cores=spec["cores"],
        processes=1,
        memory=spec["memory"],
        walltime=spec["walltime"],
        queue=spec["queue"] or None,
        interface=spec["interface"] or None,
        job_extra_directives=spec["directives"],
        job_script_prologue=spec["prologue"],
        python=sys.executable,
        security=True,
        shared_temp_directory=keys,
        log_directory=str(logs),
        scheduler_options={"dashboard": False, "dashboard_address": LOOPBACK, **host},
        worker_extra_args=["--no-dashboard", "--dashboard-address", LOOPBACK],
        **account,
    )


async def _submit(cluster: Any, jobs: int) -> None:
    """Waits for the queue's answer, so that a refusal is an error here."""
    cluster.scale(jobs)
    await cluster


def _call(function: Callable[[Any], Any], item: bytes) -> Any:
    _use_one_blas_thread()
    return function(pickle.loads(item))


@cache
def _use_one_blas_thread() -> None:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
