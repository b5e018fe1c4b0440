"""Our side of the race: the stage commands with their defaults, which are the `ivectors` recipe's settings."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from emofactor.data.utterance import Utterance
from measure import IVECTOR, RUNS, Cost, data_directory, emofactor, median, remove

FURTHER_UBM, FURTHER_TV = 3, 6  # iterations, for their marginal cost
OUTPUTS = "feats.h5", "ubm.h5", "stats.h5", "tv.h5", "vectors.h5"


def pipeline(folder: Path, data: str, threads: int, config: str = "") -> dict[str, Cost]:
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
        runs = [pipeline(Path(scratch), "few", threads, "c.yaml") for _ in range(RUNS)]
    return {command: median(run[command] for run in runs) for command in runs[0]}


def race(folder: Path) -> dict[str, Cost]:
    def run(line: str) -> Cost:
        return emofactor(folder, *line.split(), "--nj", 1)

    def anew() -> dict[str, Cost]:
        remove(folder, *OUTPUTS)
        return pipeline(folder, "speech", 1)

    runs = [anew() for _ in range(RUNS)]
    stages = {command: median(run[command] for run in runs) for command in runs[0]}
    every_frame = "train-ubm --most-frames-per-gaussian 0 --iterations %d feats.h5 every-frame.h5"
    longer_tv = run(
        f"train-tv --iterations {IVECTOR.total_variability.iterations + FURTHER_TV} ubm.h5 stats.h5 longer-tv.h5"
    )
    return {
        "features": stages["extract-features"],
        "ubm_iteration": run(every_frame % (1 + FURTHER_UBM)).beyond(run(every_frame % 1), FURTHER_UBM),
        "tv_iteration": longer_tv.beyond(stages["train-tv"], FURTHER_TV),
        "extraction": median(run("extract-factors tv.h5 feats.h5 vectors.h5") for _ in range(RUNS)),
        "pipeline": sum(stages.values(), Cost()),
    }
