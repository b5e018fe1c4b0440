"""A real scheduler and real worker processes, on loopback. The queue is a mock that runs the real job scripts."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import h5py
import pytest

import mock_queue
from emofactor import UserError
from emofactor.run.cluster import Cluster, is_running
from emofactor.run.cluster_settings import check
from helpers import ROOT, emofactor, needs

pytestmark = needs("distributed", "dask_jobqueue")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
NEVER = 1000  # a job number that no test reaches


@pytest.fixture
def queue(tmp_path, monkeypatch):
    mock_queue.install(folder := tmp_path / "queue")
    monkeypatch.setenv("QUEUE", str(folder))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("EMOFACTOR_PYTHON", sys.executable)
    return folder


def jobs(queue, file="script"):
    return sorted(int(path.parent.name) for path in queue.glob(f"*/{file}"))


def describe(folder, **settings):
    settings = {"type": "slurm", "jobs": 1, "host": "127.0.0.1", "wait_seconds": 120} | settings
    (folder / "cluster.yaml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    return str(folder / "cluster.yaml")


@contextmanager
def started(folder, **settings):
    with pytest.MonkeyPatch.context() as patch:
        stops = []
        patch.setattr("emofactor.run.cluster.atexit", type("AtExit", (), {"register": stops.append}))
        try:
            with closing(Cluster(describe(folder, **settings), 1, folder / "Ann's $work 100%" / "log")) as workers:
                yield workers
        finally:
            for stop in stops:
                stop()


def checksums(work):
    def read(path):
        with h5py.File(path) as file:
            return file.attrs["checksum"]

    return {path.relative_to(work): read(path) for path in work.glob("exp/**/*.h5")}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_recipe_has_one_cluster_and_gives_the_local_archives(study, queue, tmp_path):
    work = tmp_path / "my work"
    arguments = [*study.arguments(work), "--stop-stage=6", "--cluster", describe(tmp_path)]
    emofactor(*arguments)
    assert jobs(queue) == jobs(queue, "cancelled") == [1]
    assert not list(work.glob(".emofactor/cluster-*"))
    emofactor(*arguments, "--stage=6")
    assert jobs(queue) == [1]
    on_cluster = checksums(work)
    work.rename(tmp_path / "moved")
    study.run(work)
    assert on_cluster and on_cluster == checksums(work)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_jobs_end_with_the_run(study, queue, tmp_path, monkeypatch, ending):
    import psutil

    monkeypatch.setenv("QUEUE_FULL", "yes")
    (tmp_path / "stage.py").write_text(
        "import os, pathlib\nfrom emofactor.run.cluster import Cluster\n"
        "Cluster(os.environ['EMOFACTOR_CLUSTER'], 1, pathlib.Path(os.environ['EMOFACTOR_WORK'])).close()\n"
    )
    script = '. "$1/utils/recipe.sh" "${@:2}"; stage 1 "$EMOFACTOR_PYTHON" stage.py; touch waiting; sleep 200 9>&-'
    options = [*study.arguments(work := tmp_path / "work")[1:], "--cluster", describe(tmp_path, jobs=2)]
    run = subprocess.Popen(
        ["bash", "-c", script, "run.sh", ROOT, *options],
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit 'ignore'
    )
    try:
        until(lambda: run.poll() is not None or ((tmp_path / "waiting").exists() and jobs(queue) == [1, 2]))
        (folder,) = work.glob(".emofactor/cluster-*")
        keeper = psutil.Process(int((folder / "pid").read_text()))
        assert folder.stat().st_mode & 0o077 == (folder / "key").stat().st_mode & 0o077 == 0
        assert not [file for file in keeper.open_files() if file.path.endswith("/lock")]
        assert not jobs(queue, "cancelled")
    finally:
        os.killpg(run.pid, ending)
        run.wait()
    if ending == signal.SIGKILL:
        until(lambda: not is_running(keeper))
    assert jobs(queue, "cancelled") == [1, 2]
    assert not folder.exists()


def test_jobs_that_reach_their_walltime_are_replaced_and_no_task_is_blamed(queue, tmp_path, monkeypatch):
    """Each job finishes one task. The last task is held by four jobs that are killed: one more than Dask allows."""
    monkeypatch.setenv("QUEUE_WALLTIME", "1.5")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION", "inf")
    with started(tmp_path, type="pbs", cores=5) as workers:
        results = list(workers.map(mock_queue.nap, enumerate([5, 4, 3, 2, 1]), ahead=8))
    assert results == [(0, 5), (1, 4), (2, 3), (3, 2), (4, 1)]  # and no finished task was done again
    assert jobs(queue) == jobs(queue, "cancelled")


@pytest.mark.parametrize("kind", ["sge", "pbs"])
def test_qsub_jobs_are_told_where_the_weights_and_the_cache_are(queue, tmp_path, monkeypatch, kind):
    passed = {"EMOFACTOR_WEIGHTS": str(tmp_path / "Ann's $weights"), "XDG_CACHE_HOME": str(tmp_path / "a cache")}
    for name, value in (passed | {"UNRELATED": "yes"}).items():
        monkeypatch.setenv(name, value)
    with started(tmp_path, type=kind) as workers:
        assert list(workers.map(os.getenv, [*passed, "UNRELATED"])) == [*passed.values(), None]


def test_a_task_longer_than_the_walltime_is_an_error(queue, tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUE_WALLTIME", "0.2")
    monkeypatch.setenv("QUEUE_SIGNAL", "SIGTERM")
    with started(tmp_path, type="sge") as workers, pytest.raises(UserError, match=r"raise 'walltime' \(it is 01:00"):
        list(workers.map(mock_queue.nap, [(0, NEVER)]))
    assert jobs(queue) == jobs(queue, "cancelled")


@pytest.mark.parametrize(
    ("variable", "settings", "message"),
    [
        ("QUEUE_ACCEPTS", {}, "did not take the cluster's jobs: error: job violates the submit limit"),
        ("QUEUE_FULL", {"wait_seconds": 1}, "had no worker for 1 seconds"),
        ("UNUSED", {"prologue": "echo no such module; exit 1"}, r"(?s)end before they reach.*no such module"),
    ],
)
def test_a_queue_that_gives_no_worker_is_an_error(queue, tmp_path, monkeypatch, variable, settings, message):
    monkeypatch.setenv(variable, "0")
    with pytest.raises(UserError, match=message), started(tmp_path, **settings) as workers:
        list(workers.map(abs, [-1]))
    assert jobs(queue) == jobs(queue, "cancelled")


def test_a_queue_may_take_only_some_jobs_and_a_lost_scheduler_is_an_error(queue, tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUE_ACCEPTS", "1")
    with started(tmp_path, jobs=2) as workers:
        until((queue / "4").exists)  # three refusals
        assert list(workers.map(abs, [-2, -1])) == [2, 1]
        (pid,) = tmp_path.glob("*/log/cluster-*/pid")
        os.kill(int(pid.read_text()), signal.SIGKILL)
        with pytest.raises(UserError, match="scheduler"):
            list(workers.map(abs, [-1]))
    mock_queue.cancel("1")


def test_a_local_cluster_uses_tls_and_listens_only_on_loopback(tmp_path):
    import psutil

    earlier = set(psutil.Process().children(recursive=True))
    with started(tmp_path, type="local") as workers:
        assert list(workers.map(abs, [-2, -1])) == [2, 1]
        addresses = [workers.client.scheduler.address, *workers.client.nthreads()]
        assert [address.rpartition(":")[0] for address in addresses] == ["tls://127.0.0.1"] * 2
        family = set(psutil.Process().children(recursive=True)) - earlier
        listening = {c.laddr.ip for process in family for c in process.net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
    until(lambda: not any(map(is_running, family)))


def test_your_own_scheduler_goes_on_when_a_worker_dies(tmp_path):
    from distributed import Client

    def spawn(module, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{module}", "--scheduler-file", tmp_path / "dask.json"]
        return subprocess.Popen([*command, *LOOPBACK, *arguments], stderr=subprocess.DEVNULL)

    processes = [spawn("dask_scheduler", "--port", "0")]
    processes += [spawn("dask_worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file=tmp_path / "dask.json", set_as_default=False, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        with closing(Cluster(address, 1, tmp_path)) as workers:
            results = workers.map(abs, range(0, -20, -1))
            assert next(results) == 0
            processes[1].kill()
            assert list(results) == list(range(1, 20))
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize(
    ("settings", "present", "absent"),
    [
        ({"type": "slurm"}, ["#SBATCH -p short", "#SBATCH --cpus-per-task=4", "#SBATCH --mem=8G"], "smp"),
        ({"type": "pbs"}, ["#PBS -q short", "#PBS -l select=1:ncpus=4:mem=8192MB"], "smp"),
        ({"type": "SGE"}, ["#$ -q short", "#$ -pe smp 4", "#$ -l mem_free=2048M", "#$ -S /bin/bash"], "h_vmem"),
        (
            {"type": "sge", "parallel_environment": "shm", "memory_resource": "h_vmem"},
            ["#$ -pe shm 4", "#$ -l h_vmem=2048M"],
            "mem_free",
        ),
        ({"type": "sge", "directives": "-pe threads 4"}, ["#$ -pe threads 4"], "smp"),
    ],
)
def test_jobs_ask_for_their_cores_and_memory(tmp_path, settings, present, absent):
    from emofactor.run.cluster_jobs import new_job

    described = check(describe(tmp_path, queue="short", cores=4, memory="8GiB", walltime="02:00:00", **settings))
    job = new_job(described, "tls://127.0.0.1:1", tmp_path / "key", tmp_path, tmp_path / "a.log")
    header = job.job_header
    assert "--host 127.0.0.1 --no-dashboard" in job.job_script()
    assert set(present) <= set(header.splitlines())
    assert "02:00:00" in header and absent not in header and str(tmp_path) not in header


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memroy": "4GB"}, "did you mean 'memory'"),
        ({"type": "slrum"}, "did you mean 'slurm'"),
        ({"type": ""}, "'type': it should be 'slurm'"),
        ({"jobs": 0}, "'jobs': it should be greater than 0"),
        ({"memory": 4}, "'memory': .* with its unit"),
        ({"memory": "4 gigs"}, "'memory'"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        check(describe(tmp_path, **settings))
