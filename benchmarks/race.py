"""Our stage commands against Kaldi: the same audio and model sizes, in one run."""

import json
import os
import sys
import tempfile
from pathlib import Path

import soundfile

import kaldi
import ours
import quality
from emofactor.corpora import background, emodb, librispeech, ravdess
from emofactor.data import datadir
from emofactor.store.rows import Rows
from measure import IVECTOR, OUT, RUNS, Cost, corpus, data_directory, emofactor, median, sgemm_gigaflops

HOURS, HELD_OUT_RECORDINGS = 5, 240
TURNS = {"features": 7, "ubm_iteration": 3, "tv_iteration": 3, "extraction": 3}


def use_one_core() -> None:
    """Without this, the two ends of a Kaldi pipe would use two cores."""
    if hasattr(os, "sched_getaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def repeat(folder: Path) -> None:
    """Link a data directory's recordings under other names, until it is long enough. Neither side can reuse work."""
    once = datadir.read(folder).utterances
    seconds, listed = [soundfile.info(u.path).duration for u in once], list(once)
    total = sum(seconds)
    while total < HOURS * 3600:
        copy, row = divmod(len(listed), len(once))
        name, speaker = f"copy{copy}-{once[row].id}", f"copy{copy}-{once[row].speaker}"
        os.link(once[row].path, path := folder / f"{name}.wav")
        listed.append(once[row]._replace(id=name, speaker=speaker, path=str(path)))
        total += seconds[row]
    for name, text in datadir.render(listed).items():
        (folder / name).write_text(text)


def in_turns(step: str, folder: Path) -> tuple[Cost, Cost]:
    """Ours and Kaldi's, from the turn with the median ratio. They alternate, as a shared machine's speed drifts."""
    turns = [(getattr(ours, step)(folder), getattr(kaldi, step)(folder)) for _ in range(TURNS[step])]
    print(f"{step:<14} turns:", *(f"{their.wall / our.wall:.1f}x" for our, their in turns), flush=True)
    return sorted(turns, key=lambda turn: turn[1].wall / turn[0].wall)[len(turns) // 2]


def main(folder: Path) -> None:
    emotional = emodb.read(corpus("emodb")).utterances
    read_speech = background.sample_hours(librispeech.read(corpus("librispeech")).utterances, 1.2, 0)
    repeat(data_directory(folder / "speech", emotional + read_speech))
    unseen = list(background.across_speakers(ravdess.read(corpus("ravdess")).utterances, 0))[:HELD_OUT_RECORDINGS]
    data_directory(folder / "unseen", unseen)
    ours.stages(folder, "unseen", 1)  # compiles the kernels, as any first run does
    (folder / "feats.h5").rename(folder / "held-out.h5")

    use_one_core()
    start_up = ours.start_up(folder, unseen, 1)
    first = ours.pipeline(folder)
    emofactor(folder, "export", "feats.h5", "--output", "feats.ark")
    rows = Rows.of(folder / "feats.h5", None)
    frames, width = rows.places[-1].end, rows.shapes["frames"][0]
    (folder / "frames").write_text(str(frames))
    print(f"{frames:,} frames of {width} values, {IVECTOR.ubm.mixtures} Gaussians, rank {kaldi.TV.rank}")
    for command, cost in start_up.items():
        print(f"start-up of {command:<17}{cost}, which each figure but the iterations includes", flush=True)
    their_pipeline = kaldi.pipeline(folder)  # once, between runs of ours
    our_pipeline = median([first, *(ours.pipeline(folder) for _ in range(RUNS - 1))])
    costs = {step: in_turns(step, folder) for step in TURNS} | {"pipeline": (our_pipeline, their_pipeline)}
    ratios = {step: round(their.wall / our.wall, 2) for step, (our, their) in costs.items()}
    for step, (our, their) in costs.items():
        print(f"{step:<14} ours {our} | Kaldi {their} | {ratios[step]:5.1f}x")
    (OUT / "ratios.json").write_text(json.dumps(ratios, indent=1) + "\n")

    peak, product = sgemm_gigaflops(), 2 * frames * 2 * width * IVECTOR.ubm.mixtures / 1e9
    share = product / costs["ubm_iteration"][0].wall / peak
    print(f"sgemm: {peak:.0f} GFLOP/s; at that rate, the log-likelihoods are {share:.0%} of a UBM iteration")
    labels = {u.id: (u.speaker, u.emotion) for u in emotional}
    qualities = {"ours": quality.ours(folder, labels), "Kaldi": quality.kaldis(folder, labels)}
    for name, (likelihood, accuracy) in qualities.items():
        print(f"{name:<5} held-out log-likelihood {likelihood:.3f} a frame; accuracy of the i-vectors {accuracy:.1f}%")
    if any(our < their for our, their in zip(*qualities.values(), strict=True)):
        sys.exit("our model is worse than Kaldi's, so these ratios do not count")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:  # not in /tmp, which may be memory
        main(Path(scratch))
