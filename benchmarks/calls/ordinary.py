"""False alarms of the calls recipe on real, ordinary talk: python benchmarks/calls/ordinary.py FOLDER CORPORA

CORPORA holds coraa/ (spontaneous Portuguese, with a list.csv), bankcalls/ (two channels) and librispeech/.
"""

import csv
import datetime
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import simulate
import soundfile

from emofactor.corpora import librispeech
from emofactor.tables import table

CLIPS = 4  # of a call, about
SERVICES = {5: 24, 20: 6, 60: 2}  # calls in a service -> how many such services are drawn


def coraa_calls(folder, corpora, rng):
    """The neutral clips of one CORAA recording are a client's turns. Each clip is used once."""
    clips = defaultdict(list)
    for u in sorted(table.read(corpora / "coraa/list.csv").utterances):
        if u.emotion == "neutral":
            clips[u.speaker].append(simulate.clip(u)[0])
    readers = defaultdict(list)
    for u in sorted(librispeech.read(corpora / "librispeech/test-other").utterances):
        readers[u.speaker].append(u)
    carers = list(readers.values())[: simulate.CARERS]
    for client, own in clips.items():
        for number, turns in enumerate(np.array_split(range(len(own)), max(1, round(len(own) / CLIPS)))):
            carer = simulate.pick(carers, rng)
            parts = []
            for turn in turns:
                question = simulate.excerpt(simulate.clip(simulate.pick(carer, rng))[0], 3, rng)
                pause = np.zeros((simulate.RATE // 2, 2))
                parts += [np.outer(question, [0, 1]), pause, np.outer(own[turn], [1, 0]), pause]
            sides = np.concatenate(parts)
            sides += 10 ** (simulate.NOISE_DB / 20) * rng.standard_normal(sides.shape)
            path = folder / f"{client}-{number}.wav"
            soundfile.write(path, 0.9 * sides / np.abs(sides).max(), simulate.RATE, "ULAW")
            yield [path, client, simulate.FIRST_MONDAY + datetime.timedelta(7 * number), 1]


def bank_calls(corpora):
    """The caller of each is a client."""
    return [[path, path.stem, simulate.FIRST_MONDAY, 1] for path in sorted(corpora.glob("bankcalls/*.flac"))]


def distress_of(rows, folder):
    """Of a service with only these calls; NaN for no figure."""
    with (folder / "calls.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "client", "date", "channel"], *rows])
    options = ["--corpus", folder / "calls.csv", "--work", folder / "work", "--stop-stage", "2"]
    subprocess.run([sys.executable, "-m", "emofactor", "run", "calls", *options], check=True, capture_output=True)
    with (folder / "work/calls.csv").open(encoding="utf-8") as file:
        return np.array([float(row["distress"] or "nan") for row in csv.DictReader(file)])


def show(name, figures):
    known = figures[~np.isnan(figures)]
    print(f"{name:<28} {len(known)} of {len(figures)} have a figure; {np.mean(known >= 0.5):.1%} of them reach 0.5")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True))
@click.argument("corpora", type=click.Path(exists=True, path_type=Path, resolve_path=True))
@click.option("--seed", default=100)
def main(folder, corpora, seed):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    banks = bank_calls(corpora)
    rows = [*coraa_calls(folder, corpora, rng), *banks]
    show("all", distress_of(rows, folder))
    show("the bank calls alone", distress_of(banks, folder))
    for size, count in SERVICES.items():
        services = ([rows[index] for index in rng.permutation(len(rows))[:size]] for _ in range(count))
        show(f"{count} services of {size} calls", np.concatenate([distress_of(own, folder) for own in services]))


if __name__ == "__main__":
    main()
