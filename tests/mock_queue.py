"""A queue that runs job scripts on this machine, and tasks for its workers.

Job N is the folder $QUEUE/N. Its walltime starts with its first task, so that a busy machine changes no outcome.
"""

import itertools
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ANSWERS = {"SBATCH": "Submitted batch job {}", "PBS": "{}.server", "$": 'Your job {} ("dask") has been submitted'}
# All that a job of qsub gets: what a login shell sets up, and the mock's own settings. sbatch passes on everything.
LOGIN_VARIABLES = ("HOME", "PATH", "PYTHONPATH", "QUEUE")


def install(folder):
    folder.mkdir()
    for name, action in {"sbatch": "submit", "qsub": "submit", "scancel": "cancel", "qdel": "cancel"}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", __file__, action])} "$@"\n')
        (folder / name).chmod(0o755)


def submit(script):
    queue = Path(os.environ["QUEUE"])
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (job := queue / str(number)).mkdir()
            break
    if number > int(os.environ.get("QUEUE_ACCEPTS", 100)):
        sys.exit("error: job violates the submit limit")
    shutil.copy(script, job / "script")
    if not os.environ.get("QUEUE_FULL"):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = dict(os.environ)
        if "\n#SBATCH " not in Path(script).read_text():
            environment = {name: value for name, value in environment.items() if name.startswith(LOGIN_VARIABLES)}
        supervisor = [sys.executable, "-S", __file__, "supervise", job]
        subprocess.Popen(supervisor, env=environment, start_new_session=True, **quiet)
    print(next(text for mark, text in ANSWERS.items() if f"\n#{mark} " in Path(script).read_text()).format(number))


def cancel(number):
    Path(os.environ["QUEUE"], number, "cancelled").touch()


def supervise(job):
    job, deadline = Path(job), time.monotonic() + 600
    shell = subprocess.Popen(["bash", job / "script"], env=os.environ | {"JOB": str(job)}, start_new_session=True)
    while shell.poll() is None:
        if (job / "busy").exists():
            deadline = min(deadline, time.monotonic() + float(os.environ.get("QUEUE_WALLTIME", 600)))
        if (job / "cancelled").exists() or time.monotonic() > deadline:
            os.killpg(shell.pid, signal.Signals[os.environ.get("QUEUE_SIGNAL", "SIGKILL")])
            shell.wait()
        time.sleep(0.05)


def nap(order):
    """Sleeps unless its job's number is at least `quick_from`. Returns its item, and that number."""
    item, quick_from = order
    (job := Path(os.environ["JOB"])).joinpath("busy").touch()
    if int(job.name) < quick_from:
        time.sleep(600)
    return item, int(job.name)


if __name__ == "__main__":
    {"submit": submit, "cancel": cancel, "supervise": supervise}[sys.argv[1]](sys.argv[2])
