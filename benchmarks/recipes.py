"""Each recipe with its defaults, as a ratio to one pass of the encoder over the recipe's audio, in the same run.

`iemocap` gets CREMA-D's speech in IEMOCAP's layout, and `japanese` gets nEMO's Polish. Only their times count.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from emofactor.audio import RATE
from emofactor.corpora import cremad
from emofactor.data import datadir
from emofactor.inference.speaker_embedding import ENCODER
from measure import EMOFACTOR, OUT, corpus

RECIPES = (
    *("demo", "background", "ivectors", "custom", "banglaser", "cremad", "emodb", "ravdess"),
    *("japanese", "iemocap", "crosslingual", "multilingual", "general"),
)
IEMOCAP_CODES = {"angry": "ang", "happy": "hap", "neutral": "neu", "sad": "sad"}
PROBES, PROBE_SECONDS = 20, 3


def options_of(recipe: str, folder: Path) -> list[object]:
    if recipe in ("custom", "japanese"):
        return ["--corpus", corpus("nemo") / "list.csv"]
    if recipe == "ivectors":
        return ["--corpus", corpus("librispeech")]
    if recipe == "iemocap":
        return ["--corpus", in_iemocaps_layout(folder / "stand-in")]
    return []


def in_iemocaps_layout(root: Path) -> Path:
    """Ten speakers, each of whom is several actors. The ratings are random."""
    rng = np.random.default_rng(0)
    utterances = [u for u in cremad.read(corpus("cremad")).utterances if u.emotion in IEMOCAP_CODES]
    for number, u in enumerate(utterances):
        session, sex = divmod(int(u.speaker) % 10, 2)
        dialog = f"Ses0{session + 1}F_{rng.choice(['impro01', 'script01_1'])}"
        name = f"{dialog}_{'FM'[sex]}{number:04}"
        link = root / f"Session{session + 1}/sentences/wav/{dialog}/{name}.wav"
        labels = root / f"Session{session + 1}/dialog/EmoEvaluation/{dialog}.txt"
        for path in (link, labels):
            path.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(Path(u.path).resolve())
        ratings = rng.integers(1, 6, 3).tolist()
        with labels.open("a") as file:
            print(f"[{number} - {number + 1}]\t{name}\t{IEMOCAP_CODES[u.emotion]}\t{ratings}", file=file)
    return root


def stage_seconds(words: list[object]) -> Counter[str]:
    """Runs a recipe. The wall time of each of its scripts."""
    seconds: Counter[str] = Counter()
    script = "start"
    last = time.perf_counter()
    messages = []
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        for line in run.stderr:
            messages.append(line)
            if line.startswith("== stage"):
                now = time.perf_counter()
                seconds[script] += now - last
                script = Path(line.split()[3]).stem
                last = now
    if run.returncode:
        sys.exit("".join(messages[-20:]))
    seconds[script] += time.perf_counter() - last
    return seconds


def audio_seconds(work: Path) -> float:
    utterances = [u for listed in work.glob("data/*/wav.scp") for u in datadir.read(listed.parent).utterances]
    return sum((u.end or soundfile.info(u.path).duration) - u.start for u in utterances)


def encoder_cost() -> float:
    """CPU seconds for a second of audio."""
    signals = list(np.random.default_rng(0).normal(0, 0.1, (PROBES, PROBE_SECONDS * RATE)).astype(np.float32))
    ENCODER.extract(signals[:1])
    with threadpool_limits(1):
        started = time.process_time()
        ENCODER.extract(signals)
    return (time.process_time() - started) / (PROBES * PROBE_SECONDS)


def childrens_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(recipe: str, folder: Path, nj: int) -> None:
    work = folder / recipe
    words = [*EMOFACTOR, "run", recipe, *options_of(recipe, folder), "--work", work, "--nj", nj]
    before = childrens_cpu()
    stages = stage_seconds(words)
    cpu = childrens_cpu() - before
    audio = audio_seconds(work)
    encoder = audio * encoder_cost()
    again = stage_seconds(words).total()
    longest = ", ".join(f"{script} {seconds:.0f}" for script, seconds in stages.most_common(4))
    print(
        f"{recipe:<13}{audio / 60:4.0f} min of audio {stages.total():5.0f} s wall {cpu:5.0f} s CPU"
        f" {cpu / encoder:5.1f} times the encoder; again {again:4.1f} s; {longest}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", metavar="RECIPE", default=RECIPES, help="by default all that train")
    parser.add_argument("--nj", type=int, default=2)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the work directories in this new folder")
    given = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    for name in given.recipes:
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:
            measure(name, (given.keep or Path(scratch)).absolute(), given.nj)
