"""Kills, full disks, damaged archives and second runs."""

import errno
import fcntl
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import h5py
import pytest

from emofactor import UserError
from emofactor.models import gmm, subspace
from emofactor.store.workdir import HELD_BY_RUN, WorkDir
from emofactor.util.workers import Workers
from helpers import COMMAND, archives, emofactor, predictions

KILL_POINTS = int(os.environ.get("EMOFACTOR_KILL_POINTS", "5"))
KILLS_A_RUN = 5
WAYS_TO_DIE = [
    (os.killpg, signal.SIGKILL),
    (os.killpg, signal.SIGINT),
    (os.kill, signal.SIGKILL),
]  # the last: run.sh alone
SYSTEMS = "ef-gb,ivector-gb"


@pytest.fixture(scope="module")
def unbroken(study, tmp_path_factory):
    emofactor(*study.arguments(work := tmp_path_factory.mktemp("unbroken"), SYSTEMS))
    return work


def files_in(folder):
    return sum(len(names) for _, _, names in os.walk(folder))


def start(study, work):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # background jobs inherit 'ignore'
    return subprocess.Popen([*COMMAND, *study.arguments(work, SYSTEMS)], start_new_session=True, **pipes)


@pytest.mark.parametrize("seed", range(KILL_POINTS // KILLS_A_RUN))
def test_a_killed_run_ends_like_an_unbroken_one(study, unbroken, tmp_path, seed):
    """A kill point is a count of files. The first falls among the EM stages, which write few."""
    rng, work, total = random.Random(seed), tmp_path / "work", files_in(unbroken)
    points = [rng.randrange(3, total // 4), *(rng.randrange(3, total - 8) for _ in range(KILLS_A_RUN - 1))]
    for turn, point in enumerate(sorted(points)):
        run, before = start(study, work), files_in(work)
        while files_in(work) < max(point, before + 1) and run.poll() is None:
            time.sleep(0.001)
        send, number = WAYS_TO_DIE[(seed + turn) % len(WAYS_TO_DIE)]
        send(run.pid, number)
        assert run.wait() != 0
        assert "error:" not in run.communicate()[1]
    emofactor(*study.arguments(work, SYSTEMS))
    assert predictions(work) == predictions(unbroken)
    assert archives(work) == archives(unbroken)
    assert not list(work.rglob("*partial"))


@pytest.mark.parametrize(("module", "last_call", "kind"), [(gmm, 9, "ubm"), (subspace, 3, "eigenvoices")])
def test_an_interruption_loses_one_em_iteration(study, tmp_path, monkeypatch, module, last_call, kind):
    def run(name):
        study.run(tmp_path / name, "", "background", {"background": {"degraded": []}}, corpus=[])  # one model

    run("whole")
    real, calls = module.m_step, []

    def m_step(*arguments):
        calls.append(1)
        if len(calls) == last_call:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(module, "m_step", m_step)
    with pytest.raises(KeyboardInterrupt):
        run("broken")
    run("broken")
    assert len(calls) == last_call + 1
    assert archives(tmp_path / "broken", kind) == archives(tmp_path / "whole", kind)


def test_a_second_run_is_turned_away_and_harms_nothing(study, unbroken, tmp_path):
    first = start(study, work := tmp_path / "work")
    while not (work / "log/prepare.log").exists():
        time.sleep(0.01)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert "another run is using" in emofactor(*study.arguments(work, "light"), ok=False).stderr
        assert "another run is using" in emofactor("train-ubm", "--work", work, ok=False).stderr
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    first.communicate()
    assert predictions(work) == predictions(unbroken)


def test_a_write_that_fails_halfway_is_reported_and_a_rerun_finishes(study, unbroken, tmp_path):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = study.arguments(work := tmp_path / "work", SYSTEMS)
    assert "cannot write" in emofactor(*arguments, ok=False, preexec_fn=small_files_only).stderr
    study.run(work, SYSTEMS, report=True)
    assert predictions(work) == predictions(unbroken)


def test_a_stage_checks_for_space_before_it_starts(study, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1_000_000))
    with pytest.raises(UserError, match="not enough disk space"):
        study.run(tmp_path / "work")
    assert not archives(tmp_path / "work")


def test_a_truncated_archive_is_named_and_left_alone(study, unbroken, tmp_path):
    work = shutil.copytree(unbroken, tmp_path / "work")
    victim = work / "exp/background/ubm.h5"
    victim.write_bytes(half := victim.read_bytes()[:3000])
    with pytest.raises(UserError, match=f"{victim} is cut short"):
        study.run(work, SYSTEMS)
    assert victim.read_bytes() == half
    victim.unlink()
    study.run(work, SYSTEMS)
    assert archives(work) == archives(unbroken)


def test_a_compressed_archive_is_read_and_is_still_up_to_date(study, tmp_path, caplog):
    study.run(work := tmp_path / "work", "", "background", corpus=[])
    before = archives(work, "ubm", "stats")
    with h5py.File(work / "exp/features/sdc67/background/clean/1.h5", "r+") as file:
        file.create_dataset("frames", data=file.pop("frames")[()], compression="gzip")
    (work / "exp/background/stats.h5").unlink()
    study.run(work, "", "background", corpus=[])
    assert archives(work, "ubm", "stats") == before
    assert "used as it is" not in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems use threads")
def test_a_worker_process_that_dies_is_an_error():
    with closing(Workers(2, processes=True)) as workers, pytest.raises(UserError, match="a worker process died"):
        list(workers.map(os._exit, [1, 1]))


@pytest.mark.parametrize("name", ["RESULTS.md", "data/custom/wav.scp"])
def test_a_users_file_in_the_work_directory_is_never_overwritten(study, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "not written by emofactor" in emofactor(*study.arguments(tmp_path), ok=False).stderr
    assert (tmp_path / name).read_text() == "mine"


def test_a_file_system_without_locks_gets_a_warning(tmp_path, monkeypatch, caplog):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    monkeypatch.setenv(HELD_BY_RUN, "")
    WorkDir(tmp_path).lock()
    assert "cannot be locked" in caplog.text
