"""The calls recipe on simulated calls: python benchmarks/calls/run.py FOLDER [--seed N] [--actors TABLE] [--model M]

It needs RAVDESS and LibriSpeech's test-other in a folder of EMOFACTOR_CORPORA, and Debian's asterisk-moh-opsound-wav.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import click
import numpy as np
import simulate
import soundfile
from sklearn.metrics import roc_auc_score

from emofactor.audio.clean import levelled, resample
from emofactor.corpora import librispeech, locate, ravdess
from emofactor.inference.speaker_embedding import ENCODER
from emofactor.system import settings
from emofactor.tables import table

MUSIC = Path("/usr/share/asterisk/moh")
WINDOW_SECONDS, TIMED_CALLS = 10, 8


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def share_in(start, end, events):
    times = np.arange(start, end, 0.01)
    return np.any([(a <= times) & (times < b) for a, b, *_ in events], axis=0).mean() if events else 0.0


def turns_of(events, wanted):
    """The client's turns: clips with the short pauses between them."""
    turns = []
    for start, end, *_ in (event for event in events if event[2] == "client" and wanted(event[3])):
        if turns and start - turns[-1][1] <= 0.6:
            start = turns.pop()[0]
        turns.append((start, end))
    return turns


def figures(work, truth):
    """A call without a figure counts as distress 0, and as a missed moment."""
    calls, top = rows_of(work / "calls.csv"), {}
    for moment in rows_of(work / "moments.csv"):
        top.setdefault(Path(moment["path"]).name, (float(moment["start"]), float(moment["end"])))
    upset = np.array([bool(truth[Path(row["path"]).name]["emotion"]) for row in calls])
    hits = [
        name in top and share_in(*top[name], turns_of(true["events"], bool)) > 0.5
        for name, true in truth.items()
        if true["emotion"]
    ]
    scored = own = strict = 0.0
    for call in json.loads((work / "exp/scores.json").read_bytes())["calls"]:
        turns = turns_of(truth[Path(call["path"]).name]["events"], lambda emotion: True)
        for start, end, *_ in (stretch for stretch in call["timeline"] if stretch[2:]):
            scored += end - start
            own += (end - start) * share_in(start, end, [(a - 0.25, b + 0.25) for a, b in turns])
            strict += (end - start) * share_in(start, end, turns)
    compared = np.array([bool(row["change"]) for row in calls])
    distress = np.array([float(row["distress"] or 0) for row in calls])
    facts = [truth[Path(row["path"]).name] for row in calls]
    minutes = np.array([true["minutes"] for true in facts])
    upset_turns = np.array([true["upset_turns"] for true in facts])
    calm = ~upset & (distress > 0)
    return {
        "AUC of distress": roc_auc_score(upset, distress),
        "calm calls that reach 0.5": np.mean(distress[calm] >= 0.5),
        "calm calls, 10 minutes less 1 minute": (
            distress[calm & (minutes == 10)].mean() - distress[calm & (minutes == 1)].mean()
        ),
        "calls with three distressed turns that reach 0.5": np.mean(distress[upset_turns == 3] >= 0.5),
        "AUC of change": roc_auc_score(upset[compared], [float(row["change"]) for row in calls if row["change"]]),
        "scored time in the client's turns, 0.25 s collar": own / scored,
        "the same without a collar": strict / scored,
        "top moment in a distressed turn": np.mean(hits),
        "calls with a figure": np.mean([bool(row["distress"]) for row in calls]),
    }


def encoder_speed(paths):
    """Times real time of the encoder alone, on the mix in windows of ten seconds. Loading it is not counted."""
    ENCODER.extract([np.ones(16_000, np.float32)])
    spent = seconds = 0.0
    for path in paths:
        signal = levelled(resample(*soundfile.read(path, dtype="float32")))
        began = time.process_time()
        ENCODER.extract(np.array_split(signal, -(-len(signal) // (WINDOW_SECONDS * 16_000))))
        spent, seconds = spent + time.process_time() - began, seconds + len(signal) / 16_000
    return seconds / spent


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--seed", default=101)
@click.option("--clients", default=16)
@click.option("--weeks", default=3)
@click.option("--actors", type=click.Path(exists=True, path_type=Path), help="A table of other clients than RAVDESS.")
@click.option("--model", default="general")
def main(folder, seed, clients, weeks, actors, model):
    def corpus(name):
        return locate.find(name, settings.load()) or sys.exit(f"{name} is not in a folder of EMOFACTOR_CORPORA")

    acted = table.read(actors) if actors else ravdess.read(corpus("ravdess"))
    readers = [u for u in librispeech.read(corpus("librispeech")).utterances if "test-other" in u.path]
    truth = simulate.write(folder, acted.utterances, readers, MUSIC.glob("*.wav"), clients, weeks, seed)
    paths = [folder / "mono" / name for name in truth]
    seconds, alone = sum(soundfile.info(path).duration for path in paths), encoder_speed(paths[:TIMED_CALLS])
    print(f"{len(truth)} calls, {seconds / 60:.0f} min; the encoder alone runs at {alone:.0f} times real time")
    for kind in ("two", "mono"):
        work, before = folder / f"work-{kind}", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        options = ["--corpus", folder / f"{kind}.csv", "--model", model, "--work", work, "--nj", "1"]
        is_new = not work.exists()
        subprocess.run([sys.executable, "-m", "emofactor", "run", "calls", *map(os.fspath, options)], check=True)
        found, spent = figures(work, truth), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        if is_new:  # a rerun scores nothing
            found["speed against the encoder alone"] = seconds / spent / alone
        print("".join(f"{kind:<5} {name:<50} {value:.3f}\n" for name, value in found.items()), flush=True)


if __name__ == "__main__":
    main()
