"""One job of a queue: the script that starts a Dask worker, and how it is submitted and cancelled."""

import asyncio
import math
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any

from dask.utils import parse_bytes
from dask_jobqueue.core import Job
from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.sge import SGEJob
from dask_jobqueue.slurm import SLURMJob

from emofactor.run.cluster_settings import ClusterSettings

LOOPBACK = "127.0.0.1:0"  # Dask serves health pages even without a dashboard
PASSED_ON = ("EMOFACTOR_WEIGHTS", "XDG_CACHE_HOME")
ENDED = "the job ended"  # the last line of a job's log, unless it was killed outright


class LocalJob(Job):
    config_name = "local"

    def __init__(self, **options: Any) -> None:
        super().__init__(shebang="", **options)
        self.job_header = ""
        self._shell: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        self._shell = await asyncio.create_subprocess_exec("bash", "-c", self.job_script(), start_new_session=True)
        self.job_id = str(self._shell.pid)

    async def close(self) -> None:
        if self._shell and self._shell.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._shell.pid, signal.SIGKILL)
            await self._shell.wait()


def new_job(settings: ClusterSettings, scheduler: str, key: Path, directory: Path, log: Path) -> Job:
    """The worker is named after its `log`, and runs in `directory`.

    dask-jobqueue quotes nothing, and each queue parses directives in its own way. So paths are only in shell lines.
    """
    tls = [word for option in ("--tls-ca-file", "--tls-cert", "--tls-key") for word in (option, quote(str(key)))]
    on_loopback = scheduler.startswith("tls://127.") and not settings.interface
    host = ["--host", "127.0.0.1"] if on_loopback else []  # or the worker would listen on every interface
    options = {
        "scheduler": scheduler,
        "name": log.stem,
        "cores": settings.cores,
        "processes": 1,
        "memory": settings.memory,
        "nanny": settings.type == "local",  # it enforces the memory limit where no queue does
        "protocol": "tls",
        "interface": settings.interface or None,
        "python": quote(sys.executable) + " -P",
        "worker_extra_args": [*tls, *host, "--no-dashboard", "--dashboard-address", LOOPBACK],
        "job_script_prologue": [
            f"exec >>{quote(str(log))} 2>&1",
            f"trap 'echo {ENDED}' EXIT",
            f"cd {quote(str(directory))}",
            "export DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False",  # a paused worker may hold its tasks for ever
            *_exports(),
            *settings.prologue,
        ],
    }
    if settings.type == "local":
        return LocalJob(**options)
    options |= {"queue": settings.queue or None, "walltime": settings.walltime}
    if settings.type == "sge":
        return SGEJob(project=settings.account or None, job_extra_directives=_sge_directives(settings), **options)
    kind = SLURMJob if settings.type == "slurm" else PBSJob
    return kind(account=settings.account or None, job_extra_directives=list(settings.directives), **options)


def _exports() -> list[str]:
    """qsub does not pass the environment on, and a worker must find the same weights and kernels as the run."""
    return [f"export {name}={quote(os.environ[name])}" for name in PASSED_ON if os.environ.get(name)]


def _sge_directives(settings: ClusterSettings) -> list[str]:
    """dask-jobqueue asks SGE for neither cores nor memory, because each site has its own names for them."""
    own, lines = " ".join(settings.directives), ["-S /bin/bash"]  # a queue's default shell may be csh
    if settings.cores > 1 and "-pe" not in own.split():
        lines.append(f"-pe {settings.parallel_environment} {settings.cores}")
    if settings.memory_resource and f"{settings.memory_resource}=" not in own:
        per_slot = math.ceil(parse_bytes(settings.memory) / settings.cores / 2**20)
        lines.append(f"-l {settings.memory_resource}={per_slot}M")
    return [*lines, *settings.directives]
