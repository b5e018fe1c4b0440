"""Our side of the race: the stage commands with their defaults, which are the `ivectors` recipe's settings."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from emofactor.data.utterance import Utterance
from measure import IVECTOR, RUNS, Cost, data_directory, emofactor, median, remove

FURTHER_UBM, FURTHER_TV = 3, 6  # iterations, for their marginal cost
OUTPUTS = "feats.h5", "ubm.h5", "stats.h5", "tv.h5", "vectors.h5"


def stages(folder: Path, data: str, threads: int, config: str = "") -> dict[str, Cost]:
    sizes = f"--config {config}" if config else ""
    commands = [
        f"extract-features --features {IVECTOR.features} {data} feats.h5",
        f"train-ubm {sizes} feats.h5 ubm.h5",
        "accumulate-stats ubm.h5 feats.h5 stats.h5",
        f"train-tv {sizes} ubm.h5 stats.h5 tv.h5",
        "extract-factors tv.h5 stats.h5 vectors.h5",
    ]
    return {line.split()[0]: emofactor(folder, *line.split(), "--nj", threads) for line in commands}


def start_up(folder: Path, utterances: list[Utterance], threads: int) -> dict[str, Cost]:
    """What each command takes with almost no work: two recordings, two Gaussians and two factors."""
    with TemporaryDirectory(dir=folder) as scratch:
        data_directory(Path(scratch, "few"), utterances[:2])
        sizes = {"ubm": {"mixtures": 2}, "total_variability": {"rank": 2}}
        Path(scratch, "c.yaml").write_text(json.dumps({"representations": {"ivector": sizes}}))
        runs = [stages(Path(scratch), "few", threads, "c.yaml") for _ in range(RUNS)]
    return {command: median(run[command] for run in runs) for command in runs[0]}


def pipeline(folder: Path) -> Cost:
    remove(folder, *OUTPUTS)
    return sum(stages(folder, "speech", 1).values(), Cost())


def features(folder: Path) -> Cost:
    remove(folder, "feats.h5")
    return _run(folder, f"extract-features --features {IVECTOR.features} speech feats.h5")


def ubm_iteration(folder: Path) -> Cost:
    return _iteration(folder, "train-ubm --most-frames-per-gaussian 0 feats.h5", FURTHER_UBM)


def tv_iteration(folder: Path) -> Cost:
    return _iteration(folder, "train-tv ubm.h5 stats.h5", FURTHER_TV)


def extraction(folder: Path) -> Cost:
    remove(folder, "vectors.h5")
    return _run(folder, "extract-factors tv.h5 feats.h5 vectors.h5")


def _iteration(folder: Path, command: str, further: int) -> Cost:
    def training(iterations: int) -> Cost:
        remove(folder, "trial.h5")
        return _run(folder, f"{command} trial.h5 --iterations {iterations}")

    shorter = training(1)
    return training(1 + further).beyond(shorter, further)


def _run(folder: Path, line: str) -> Cost:
    return emofactor(folder, *line.split(), "--nj", 1)
