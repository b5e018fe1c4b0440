"""Time and memory as the corpus and the model grow. The audio is LibriSpeech as WAV, repeated."""

import csv
import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import ours
from emofactor.corpora import emodb, librispeech
from emofactor.data import datadir
from emofactor.data.utterance import Utterance
from measure import OUT, RUNS, Cost, corpus, data_directory, emofactor, median, remove

# name -> hours, and the sizes that differ from the recipe's
CASES = {
    "7h": (7, {}),
    "70h": (70, {}),
    "large": (3.3, {"ubm": {"mixtures": 2048}, "total_variability": {"rank": 400}}),
}
CLIPS, CLIP_SECONDS = 50_000, 1


def repeated(recordings: list[Utterance], hours: float) -> list[Utterance]:
    sources, utterances, total = [(u, soundfile.info(u.path).duration) for u in recordings], [], 0.0
    for copy, (u, seconds) in ((copy, source) for copy in itertools.count() for source in sources):
        # Each copy starts a sample later, so that nothing can be reused.
        utterances.append(u._replace(id=f"{u.id}-{copy}", speaker=f"{u.speaker}-{copy}", start=copy / 16_000))
        if (total := total + seconds) >= hours * 3600:
            return utterances
    raise AssertionError


def ivectors(name: str, folder: Path) -> None:
    hours, sizes = CASES[name]
    recordings = librispeech.read(corpus("librispeech")).utterances[:400]
    wav = data_directory(folder / "wav", recordings)
    (folder / "speech").mkdir()
    for file, text in datadir.render(utterances := repeated(datadir.read(wav).utterances, hours)).items():
        (folder / "speech" / file).write_text(text)
    (folder / "c.yaml").write_text(json.dumps({"representations": {"ivector": sizes}}))
    print(f"\n{name}: {hours:.1f} h, {len(utterances):,} utterances, {sizes or 'default sizes'}")
    runs: dict[int, list[Cost]] = {1: [], 2: []}
    for threads in [2] if sizes else [1, 2] * RUNS:
        remove(folder, *ours.OUTPUTS)
        costs = ours.stages(folder, "speech", threads, "c.yaml")
        runs[threads].append(sum(costs.values(), Cost()))
        print("".join(f"{command:<18}{cost}\n" for command, cost in costs.items()), end="")
        disk = sum(path.stat().st_size for path in folder.glob("*.h5")) / 1e9
        print(f"{f'{threads} thread(s)':<18}{runs[threads][-1]}, {disk:.1f} GB on disk", flush=True)
    if runs[1]:
        one, two = (median(runs[threads]).wall for threads in runs)
        idle = sum(cost.wall for cost in ours.start_up(folder, recordings, 1).values())
        print(f"medians of {one:.1f} s and {two:.1f} s: two threads are {one / two:.2f} times as fast as one")
        print(f"apart from {idle:.1f} s of start-up: {(one - idle) / (two - idle):.2f} times")


def encoder(folder: Path) -> None:
    """The whole `custom` recipe on overlapping seconds of EMO-DB. One speaker is the test set."""
    recordings = datadir.read(data_directory(folder / "wav", emodb.read(corpus("emodb")).utterances)).utterances
    copies = -(-CLIPS // len(recordings))
    clips = [
        [u.path, f"{u.speaker}-{copy // 10}", u.emotion, start, start + CLIP_SECONDS, ("train", "test")[held_out]]
        for u in recordings
        for held_out in [u.speaker == recordings[0].speaker]
        for copy, start in enumerate(np.linspace(0, soundfile.info(u.path).duration - CLIP_SECONDS, copies).round(4))
    ]
    with (folder / "clips.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "speaker", "emotion", "start", "end", "split"], *clips[:CLIPS]])
    cost = emofactor(folder, "run", "custom", "--corpus", "clips.csv", "--systems", "encoder", "--nj", 2)
    print(f"\nencoder: {CLIPS:,} clips of {CLIP_SECONDS} s\n{cost}")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for case in sys.argv[1:] or [*CASES, "encoder"]:
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:  # not in /tmp, which may be memory
            encoder(Path(scratch)) if case == "encoder" else ivectors(case, Path(scratch))
