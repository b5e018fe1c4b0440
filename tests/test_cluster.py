"""A real scheduler and real worker processes, on loopback."""

import os
import subprocess
import sys
import threading
import time

import pytest

from emofactor import UserError
from emofactor.pipeline import cluster
from helpers import archives, emofactor, needs

pytestmark = needs("distributed", "dask_jobqueue")
SYSTEMS = "ef-gb,ivector-gb"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def scheduler(tmp_path):
    from distributed import Client

    def spawn(module, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.{module}",
            "--scheduler-file",
            tmp_path / "dask.json",
            *LOOPBACK,
            *arguments,
        ]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    processes = [
        spawn("dask_scheduler", "--port", "0"),
        *(spawn("dask_worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        with Client(scheduler_file=tmp_path / "dask.json", set_as_default=False, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_archives_even_if_a_worker_dies(study, scheduler, tmp_path):
    client, workers = scheduler
    work = tmp_path / "cluster"

    def kill_one_halfway():
        deadline = time.monotonic() + 200
        while len(list(work.glob("exp/stats/*.h5"))) < 6 and time.monotonic() < deadline:
            time.sleep(0.002)
        workers[0].kill()

    (killer := threading.Thread(target=kill_one_halfway, daemon=True)).start()
    study.run(work, SYSTEMS, cluster=client.scheduler.address)
    killer.join()
    assert len(client.nthreads()) == 1
    study.run(tmp_path / "local", SYSTEMS, nj=2)
    assert archives(work) == archives(tmp_path / "local")


def test_a_cluster_that_we_start_uses_tls_and_listens_only_on_loopback(tmp_path):
    import psutil

    (tmp_path / "cluster.yaml").write_text("type: local\njobs: 1\n")
    workers = cluster.Cluster(str(tmp_path / "cluster.yaml"), 1, tmp_path)
    try:
        assert list(workers.map(abs, [-2, -1])) == [2, 1]
        assert all(
            address.startswith("tls://127.0.0.1")
            for address in [workers.client.scheduler.address, *workers.client.nthreads()]
        )
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {c.laddr.ip for process in family for c in process.net_connections() if c.status == "LISTEN"} == {
            "127.0.0.1"
        }
    finally:
        workers.close()


@pytest.mark.parametrize(
    ("queue", "directive"), [("slurm", "#SBATCH -p short"), ("sge", "#$ -q short"), ("pbs", "#PBS -q short")]
)
def test_job_scripts_carry_tls_and_no_dashboard(tmp_path, queue, directive):
    (tmp_path / "cluster.yaml").write_text(f"type: {queue}\nqueue: short\nhost: 127.0.0.1\nwalltime: 02:00:00\n")
    with cluster._start(cluster.check(str(tmp_path / "cluster.yaml")), tmp_path, str(tmp_path)) as started:
        script = started.job_script()
    for part in (directive, "02:00:00", "tls://127.0.0.1", "--tls-key", "--no-dashboard"):
        assert part in script


def test_a_misspelt_cluster_setting_is_named(tmp_path):
    (tmp_path / "cluster.yaml").write_text("type: slurm\nmemroy: 4GB\n")
    with pytest.raises(UserError, match="did you mean 'memory'"):
        cluster.check(str(tmp_path / "cluster.yaml"))


def test_a_queue_that_refuses_the_jobs_is_a_clear_error(study, tmp_path):
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho 'invalid partition' >&2\nexit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    (tmp_path / "cluster.yaml").write_text("type: slurm\nhost: 127.0.0.1\n")
    arguments = [*study.arguments(tmp_path / "work"), "--cluster", tmp_path / "cluster.yaml"]
    assert (
        "invalid partition" in emofactor(*arguments, ok=False, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}).stderr
    )
