"""Our side of the race, and scikit-learn's."""

import shlex
import shutil
import sys
from pathlib import Path

from kaldi import MIXTURES, RANK, TV_ITERATIONS
from measure import Cost, emofactor, shell, write_config

UBM_ITERATIONS, FURTHER = 1, 8
SCIKIT_LEARN = """
import sys, numpy, sklearn.mixture, threadpoolctl
threadpoolctl.threadpool_limits(int(sys.argv[2]))
options = dict(covariance_type="diag", init_params="random_from_data", tol=0, reg_covar=1e-3, random_state=0)
sklearn.mixture.GaussianMixture(int(sys.argv[3]), max_iter=int(sys.argv[1]), **options).fit(numpy.load("frames.npy"))
"""


def prepare(folder: Path, work: str, speech: Path, more_ubm: int = 0, more_tv: int = 0) -> list[object]:
    ubm = {"mixtures": MIXTURES, "iterations": UBM_ITERATIONS + more_ubm}
    config = write_config(folder / f"{work}.yaml", ubm, {"rank": RANK, "iterations": TV_ITERATIONS + more_tv})
    return ["ivectors", "--corpus", speech, "--config", config, "--work", work]


def race(folder: Path, speech: Path, jobs: int) -> dict[str, Cost]:
    whole, work = f"pipeline{jobs}", f"steps{jobs}"
    for name in (whole, work):
        shutil.rmtree(folder / name, ignore_errors=True)
    pipeline = emofactor(folder, "run", *prepare(folder, whole, speech), "--nj", jobs)
    for kind in ("stats", "factors"):  # the features and the models stay
        shutil.rmtree(folder / whole / "exp" / kind)
    extraction = emofactor(folder, "run", "ivectors", "--work", whole, "--stage", 3, "--nj", jobs)

    def stage(command: str) -> Cost:
        return emofactor(folder, command, "--work", work, "--nj", jobs)

    emofactor(folder, "run", *prepare(folder, work, speech), "--stop-stage", 0)
    features, ubm, _, tv = map(stage, ["extract-features", "train-ubm", "accumulate-stats", "train-tv"])
    emofactor(folder, "prepare", *prepare(folder, work, speech, more_tv=FURTHER))
    longer_tv = stage("train-tv")
    emofactor(folder, "prepare", *prepare(folder, work, speech, more_ubm=FURTHER))
    return {
        "features": features,
        "ubm_iteration": stage("train-ubm").beyond(ubm, FURTHER),
        "tv_iteration": longer_tv.beyond(tv, FURTHER),
        "extraction": extraction,
        "pipeline": pipeline,
    }


def scikit_learn_iteration(folder: Path, jobs: int) -> Cost:
    _, short, long = (  # the first run pays for gigabytes of untouched memory
        shell(shlex.join([sys.executable, "-c", SCIKIT_LEARN, str(n), str(jobs), str(MIXTURES)]), folder)
        for n in (1, 1, 5)
    )
    return long.beyond(short, 4)
