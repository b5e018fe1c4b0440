"""Our stage commands against Kaldi and scikit-learn: the same audio and model sizes, in one run."""

import itertools
import json
import os
import tempfile
import timeit
from pathlib import Path

import numpy as np

import kaldi
import ours
import quality
from emofactor.commands.common import CORES
from emofactor.corpora import background, emodb, librispeech, ravdess
from measure import OUT, ROUNDS, corpus, data_directory, emofactor, medians

HELD_OUT_RECORDINGS = 240
OUR_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def use_cores(count: int) -> None:
    """Without this, the two ends of a Kaldi pipe would use two cores."""
    if OUR_CORES:
        os.sched_setaffinity(0, OUR_CORES[:count])


def sgemm_gigaflops() -> float:
    matrix = np.ones((2000, 2000), np.float32)
    return 2 * 2000**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5)) / 1e9


def main(folder: Path) -> None:
    emotional = emodb.read(corpus("emodb")).utterances
    labels = {u.id: (u.speaker, u.emotion) for u in emotional}
    read_speech = background.sample_hours(librispeech.read(corpus("librispeech")).utterances, 1.2, 0)
    speech = data_directory(folder / "speech", emotional + read_speech)
    unseen = list(background.across_speakers(ravdess.read(corpus("ravdess")).utterances, 0))[:HELD_OUT_RECORDINGS]
    # This run also compiles the kernels, as any first run does.
    emofactor(folder, "run", *ours.prepare(folder, "held-out", data_directory(folder / "unseen", unseen)))
    emofactor(folder, "prepare", *ours.prepare(folder, "exported", speech))
    emofactor(folder, "export", "sdc112", "--work", "exported", "--output", "feats.ark")
    np.save(folder / "frames.npy", frames := quality.frames_of(folder / "exported"))
    print(f"{len(frames):,} frames of {frames.shape[1]} values, {kaldi.MIXTURES} Gaussians, rank {kaldi.RANK}")

    rounds, trained = {jobs: [] for jobs in sorted({1, CORES})}, {}
    for jobs in rounds:
        use_cores(jobs)
        trained[jobs] = kaldi.train(folder / f"kaldi{jobs}", speech / "wav.scp", folder / "feats.scp", jobs)
    for _, jobs in itertools.product(range(ROUNDS), rounds):  # in turn, so that a machine's slow spell meets all
        use_cores(jobs)
        rounds[jobs].append((kaldi.race(folder / f"kaldi{jobs}", trained[jobs], jobs), ours.race(folder, speech, jobs)))
    costs, ratios = {}, {}
    for jobs, tries in rounds.items():
        use_cores(jobs)
        theirs, costs[jobs] = map(medians, zip(*tries, strict=True))
        ratios[jobs] = {step: round(theirs[step].wall / cost.wall, 2) for step, cost in costs[jobs].items()}
        print(f"\n{jobs} thread(s); ratios are of wall time")
        for step, cost in costs[jobs].items():
            print(f"{step:<14} ours {cost} | Kaldi {theirs[step]} | {ratios[jobs][step]:5.1f}x")
        scikit = ours.scikit_learn_iteration(folder, jobs)
        print(
            f"ubm_iteration  scikit-learn {scikit} | {scikit.wall / costs[jobs]['ubm_iteration'].wall:5.1f}x",
            flush=True,
        )
    print(
        f"\n{CORES} threads against one:",
        ", ".join(f"{step} {cost.wall / costs[CORES][step].wall:.2f}x" for step, cost in costs[1].items()),
    )

    peak, product = sgemm_gigaflops(), 2 * len(frames) * (1 + 2 * frames.shape[1]) * kaldi.MIXTURES / 1e9
    share = product / costs[1]["ubm_iteration"].wall / peak
    print(
        f"sgemm: {peak:.0f} GFLOP/s on one thread; counting only its likelihood product,"
        f" a UBM iteration runs at {share:.0%} of that"
    )
    for name, (likelihood, accuracy) in {
        "ours": quality.ours(folder / "pipeline1", folder / "held-out", labels),
        "Kaldi": quality.kaldis(folder / "kaldi1", folder / "held-out", labels),
    }.items():
        print(
            f"{name:<5} held-out log-likelihood {likelihood:.3f} a frame; accuracy from the i-vectors {accuracy:.1f}%"
        )
    (OUT / "ratios.json").write_text(json.dumps(ratios[1], indent=1) + "\n")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
