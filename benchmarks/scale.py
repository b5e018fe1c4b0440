"""Time and memory as the corpus and the model grow. The audio is LibriSpeech as WAV, repeated."""

import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import ours
from emofactor.data import datadir, emodb, librispeech, manifest
from emofactor.data.utterance import Utterance
from emofactor.store import archive
from emofactor.store.rows import Rows
from measure import CONFIG, OUT, RUNS, Cost, corpus, data_directory, emofactor, median, remove

# name -> hours, and the sizes that differ from the recipe's
CASES = {
    "7h": (7, {}),
    "70h": (70, {}),
    "large": (3.3, {"ubm": {"mixtures": 2048}, "total_variability": {"rank": 400}}),
}
CLIPS, CONDITIONS = 50_000, ["clean", *CONFIG.augmentation]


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
    for threads in [1, 2] * RUNS if name == "7h" else [2]:
        remove(folder, *ours.OUTPUTS)
        costs = ours.pipeline(folder, "speech", threads, "c.yaml")
        runs[threads].append(sum(costs.values(), Cost()))
        print("".join(f"{command:<18}{cost}\n" for command, cost in costs.items()), end="")
        disk = sum(path.stat().st_size for path in folder.glob("*.h5")) / 1e9
        print(f"{f'{threads} thread(s)':<18}{runs[threads][-1]}, {disk:.1f} GB on disk", flush=True)
    if runs[1]:
        one, two = (median(runs[threads]).wall for threads in runs)
        idle = sum(cost.wall for cost in ours.start_up(folder, recordings, 1).values())
        print(f"medians of {one:.1f} s and {two:.1f} s: two threads are {one / two:.2f} times as fast as one")
        print(f"apart from {idle:.1f} s of start-up: {(one - idle) / (two - idle):.2f} times")


def back_end(folder: Path) -> None:
    """Encoding is streamed, and would take hours. So the vectors are EMO-DB's, repeated with noise."""
    clips = data_directory(folder / "emodb", emodb.read(corpus("emodb")).utterances[::4])
    print(f"\nencoder: {CLIPS:,} clips under {len(CONDITIONS)} conditions")
    print(f"{'extract-features':<24}{emofactor(folder, 'extract-features', '--features', 'encoder', clips, 'few.h5')}")
    few, rng = Rows.of(folder / "few.h5", None), np.random.default_rng(0)
    vectors, originals = few.table("vectors"), {u.id: u for u in datadir.read(clips).utterances}
    rows = np.arange(CLIPS) % len(few)
    utterances = [
        (u := originals[few.keys[row]])._replace(id=f"{n}", speaker=f"{u.speaker}-{n // 2000}")
        for n, row in enumerate(rows)
    ]
    (folder / "all.utts").write_text(manifest.render(utterances))
    keys = [u._replace(condition=condition).key for condition in CONDITIONS for u in utterances]
    (folder / "all.list").write_text("\n".join(keys))
    spread, parts = 0.5 * vectors.std(axis=0), np.array_split(np.tile(rows, len(CONDITIONS)), 1000)
    blocks = ({"vectors": vectors[p] + spread * rng.standard_normal(vectors[p].shape, np.float32)} for p in parts)
    archive.write(folder / "v.h5", archive.Header("features"), {"utterances": keys}, blocks, durable=False)
    for norm in ("none", "pooled"):
        for line in (
            f"train-backend --system encoder --speaker-norm {norm} v.h5 all.utts backend.h5",
            "score --data all.utts backend.h5 v.h5 scores.h5",
        ):
            cost = emofactor(folder, *line.split(), "--utterances", "all.list")
            print(f"{f'{line.split()[0]}, {norm}':<24}{cost}", flush=True)


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for case in sys.argv[1:] or [*CASES, "encoder"]:
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:  # not in /tmp, which may be memory
            back_end(Path(scratch)) if case == "encoder" else ivectors(case, Path(scratch))
