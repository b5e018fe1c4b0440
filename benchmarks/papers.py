"""The first paper's claims: benchmarks/run.sh papers [VARIANT...]

It runs the crosslingual recipe on EMO-DB and CREMA-D, `pooled`, and prints each accuracy and the losses across
languages. Two variants have the mean and standard deviation of five seeds. The others have seed 0; for their paired
differences, give `emofactor compare` their work directories in benchmarks/out/papers, after that of `default`.
"""

import csv
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from emofactor.corpora import librispeech, ravdess
from measure import EMOFACTOR, OUT, corpus

FOLDER = OUT / "papers"
SEEDS = {"default": 5, "background": 5}
WITHIN = ["emodb7", "emodb4", "cremad4"]
ACROSS = {"cremad4-to-emodb4": "emodb4", "emodb4-to-cremad4": "cremad4"}  # and the task that its loss is against
ONLY_POOLED = ["--set", "systems.ef-gb.speaker_norms=pooled", "--set", "systems.ef-gb.calibration_folds=0"]
VARIANTS = {
    "default": ["--systems", "ef-gb,ef-jfa,smile-elm200,smile-elm20,fusion-elm"],
    "background": ["--systems", "ef-gb,ef-jfa", "--background", FOLDER / "background.csv"],
    "mean-normalisation": ["--systems", "ef-gb", "--set", "features.sdc67.mean_normalisation=true"],
    "uncut": ["--systems", "ef-gb", "--set", "features.sdc67.uncut=true"],
    "joint": ["--systems", "ef-gb", "--set", "representations.emotion-factors.joint_speaker=true"],
}


def write_background(path: Path) -> None:
    """LibriSpeech's speakers have 14 s each here. RAVDESS adds 24 with two minutes each; its labels are not used."""
    utterances = [*librispeech.read(corpus("librispeech")).utterances, *ravdess.read(corpus("ravdess")).utterances]
    with path.open("w", newline="") as file:
        rows = ([u.path, f"{Path(u.path).parent.parent.name}-{u.speaker}"] for u in utterances)
        csv.writer(file).writerows([["path", "speaker"], *rows])


def accuracies(variant: str, seed: int) -> dict[str, dict[str, float]]:
    """System -> task -> accuracy. All seeds use one work directory, so the features are computed once."""
    work = FOLDER / variant
    tasks = ",".join([*WITHIN, *ACROSS])
    options = ["--corpus", f"cremad={corpus('cremad')}", "--tasks", tasks, "--work", work, "--seed", seed]
    words = [*EMOFACTOR, "run", "crosslingual", *options, *ONLY_POOLED, *VARIANTS[variant]]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for row in json.loads((work / "results.json").read_bytes())["rows"]:
        found[row["system"]][row["task"]] = row["accuracy"]
    return found


def summary(by_seed: np.ndarray) -> str:
    return f"{by_seed.mean():.1f}" + (f" ± {by_seed.std(ddof=1):.1f}" if len(by_seed) > 1 else "")


def main(variants: list[str]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (FOLDER / "background.csv").exists():
        write_background(FOLDER / "background.csv")
    print("variant, system:", *WITHIN, *ACROSS, *(f"loss of {task}" for task in ACROSS), sep=" | ")
    for variant in variants:
        runs = [accuracies(variant, seed) for seed in reversed(range(SEEDS.get(variant, 1)))]  # seed 0 stays
        for system in runs[0]:
            figures = {task: np.array([run[system][task] for run in runs]) for task in [*WITHIN, *ACROSS]}
            losses = [100 * (1 - figures[task] / figures[within]) for task, within in ACROSS.items()]
            cells = map(summary, [*figures.values(), *losses])
            print(f"{variant}, {system}:", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(VARIANTS))
