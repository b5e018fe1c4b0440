"""What each command costs beyond its encoder, and how that grows. All times are CPU time, on one thread.

A command on audio runs once, on RAVDESS, and the time inside its encoder is counted in that same run.
A step on scores runs in this process, on a few recordings' scores repeated with noise, at two sizes.
"""

import argparse
import itertools
import json
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1"))

import numpy as np
import soundfile

from emofactor import load_model
from emofactor.corpora import ravdess
from emofactor.data.utterance import Utterance
from emofactor.inference import batch, evaluating
from emofactor.inference.embedding import embed_whole
from emofactor.inference.recording import opened
from emofactor.inference.scoring import Scorer, Side
from emofactor.report import evaluation
from emofactor.util.text import csv_text
from inference import write_call
from measure import EMOFACTOR, OUT, corpus, emofactor, shell

FILES = 10_000
LABELLED = 2_000
BATCH = 50_000
RUNS = 20
SAMPLE = 48  # recordings whose scores are repeated
RECORDINGS_A_SPEAKER = 20
# The command line, with a clock around the encoder. Loading the encoder counts as its own time.
CLOCKED = """
import atexit, pathlib, time
from emofactor.commands.main import main
from emofactor.features.encoder import Encoder

seconds = []

def clocked(method):
    def call(*arguments):
        started = time.thread_time()
        result = method(*arguments)
        seconds.append(time.thread_time() - started)
        return result
    return call

Encoder.fetch = clocked(Encoder.fetch)
Encoder.extract = clocked(Encoder.extract)
atexit.register(lambda: pathlib.Path("encoder.json").write_text(str(seconds)))
main()
"""


class Cases:
    def __init__(self, model: str, scale: float, runs: list[Path], folder: Path) -> None:
        self.model = load_model(model, threads=1)
        self.scale = scale
        self.runs = runs
        self.folder = folder

    def one(self) -> None:
        self._command("predict, one file", "predict", self._recordings[0].path)

    def files(self) -> None:
        count = self._scaled(FILES)
        self._command(f"predict, {count:,} files", "predict", self._table(count), "--format=csv")

    def silent(self) -> None:
        """Listing, opening and printing, at full size. Each file is refused before it reaches a network."""
        soundfile.write(self.folder / "silent.wav", np.zeros(4_000), 16_000)
        costs = []
        for count in (FILES // 10, FILES):
            folder = self.folder / f"silent{count}"
            folder.mkdir()
            for number in range(count):
                os.link(self.folder / "silent.wav", folder / f"{number}.wav")
            words = [*EMOFACTOR, "predict", str(self.model.path.absolute()), folder.name, "--format=jsonl", "--nj=1"]
            costs.append(shell(f"{shlex.join(words)} >rows || test $(wc -l <rows) -eq {count}", self.folder))
        _print_growth(f"predict, {FILES:,} silent files of 0.25 s", *(cost.cpu for cost in costs))

    def hour(self) -> None:
        mono = [u.path for u in self._recordings if soundfile.info(u.path).channels == 1]
        write_call(self.folder / "call.wav", mono, self.scale)
        self._command(f"predict, {60 * self.scale:g} minutes", "predict", "call.wav")

    def evaluate(self) -> None:
        count = self._scaled(LABELLED)
        self._command(f"evaluate, {count:,} files", "evaluate", self._table(count))

    def adapt(self) -> None:
        count = min(max(self._scaled(LABELLED), 60), len(self._recordings))  # it needs 40 segments, and no repeats
        table = self._table(count, labelled=False)
        self._command(f"adapt, {count:,} files", "adapt", table, "--output=adapted.h5")

    def rows(self) -> None:
        """All that `predict` computes after the encoder."""
        with opened(self._recordings[0]) as audio:
            embedding = embed_whole(self.model.system, audio)
        scorer = Scorer(self.model.system)
        decider = self.model.decider()

        def predict(count: int) -> None:
            for _ in range(count):
                side = Side(None, scorer.scored(embedding))
                decider.prediction(side, decider.of_side(side))

        self._step("predict, after the encoder", FILES, lambda count: partial(predict, count))

    def adaptive(self) -> None:
        def decide(named: bool, count: int) -> Callable[[], object]:
            return partial(batch.decide, self.model.decider(), self._results(count, named), adaptive=True)

        self._step("--adaptive, with speakers", BATCH, partial(decide, True))
        self._step("--adaptive, without speakers", BATCH, partial(decide, False))

    def figures(self) -> None:
        def record(count: int) -> Callable[[], object]:
            return partial(evaluation.record, self.model, self._results(count, named=True), adaptive=False)

        self._step("evaluate, after the encoder", BATCH, record)

    def compare(self) -> None:
        if not self.runs:
            print("compare: skipped; give --runs")
            return
        names = [f"run{number}" for number in range(RUNS)]
        for name, run in zip(names, itertools.cycle(self.runs)):
            (self.folder / name).mkdir()
            for child in run.resolve().iterdir():
                (self.folder / name / child.name).symlink_to(child)
        tenth, whole = (emofactor(self.folder, "compare", *names[:count]).cpu for count in (RUNS // 10, RUNS))
        _print_growth(f"compare, {RUNS} runs", tenth, whole)

    def _command(self, title: str, command: str, *arguments: object) -> None:
        words = [sys.executable, "-c", CLOCKED, command, self.model.path.absolute(), *arguments, "--nj=1"]
        cost = shell(shlex.join(map(str, words)), self.folder)
        encoder = sum(json.loads((self.folder / "encoder.json").read_text()))
        print(f"{title:<48}{cost.cpu:7.2f} s {cost.cpu / encoder:6.2f} times its encoder {cost.megabytes:5.0f} MB")
        sys.stdout.flush()

    def _step(self, title: str, count: int, prepare: Callable[[int], Callable[[], object]]) -> None:
        """These are quick, so --scale leaves their size alone."""
        prepare(count // 100)()  # imports and kernels
        tenth, whole = (_seconds(prepare(size)) for size in (count // 10, count))
        _print_growth(f"{title}, {count:,} repeated", tenth, whole)

    def _scaled(self, count: int) -> int:
        return max(1, round(self.scale * count))

    @cached_property
    def _recordings(self) -> list[Utterance]:
        """Shuffled, so that a few hold many speakers and emotions."""
        known = [u for u in ravdess.read(corpus("ravdess")).utterances if u.emotion in self.model.emotions]
        return [known[number] for number in np.random.default_rng(0).permutation(len(known))]

    def _table(self, count: int, labelled: bool = True) -> Path:
        rows = [["path", "speaker", "emotion"]]
        for number, u in zip(range(count), itertools.cycle(self._recordings)):
            link = self.folder / f"{number}{Path(u.path).suffix}"
            if not link.exists():
                link.symlink_to(os.path.abspath(u.path))
            rows.append([link.name, u.speaker, u.emotion if labelled else ""])
        (self.folder / "list.csv").write_text(csv_text(rows))
        return self.folder / "list.csv"

    @cached_property
    def _sample(self) -> list[batch.Result]:
        return [own for own in evaluating.scored(self.model, self._recordings[:SAMPLE], 1) if own.sides]

    def _results(self, count: int, named: bool) -> list[batch.Result]:
        rng = np.random.default_rng(0)
        results = []
        for number, result in zip(range(count), itertools.cycle(self._sample)):
            row = result.sides[0].rows[0]
            side = Side(None, replace(row, scores=row.scores + rng.normal(0, 0.3, len(row.scores))))
            speaker = str(number // RECORDINGS_A_SPEAKER) if named else ""
            results.append(batch.Result(result.utterance._replace(speaker=speaker), [side]))
        return results


def _print_growth(title: str, tenth: float, whole: float) -> None:
    print(f"{title:<48}{whole:7.2f} s {whole / tenth:6.2f} times a tenth", flush=True)


def _seconds(function: Callable[[], object]) -> float:
    started = time.process_time()
    function()
    return time.process_time() - started


CASES = ("one", "files", "silent", "hour", "evaluate", "adapt", "rows", "adaptive", "figures", "compare")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(CASES)}; by default all")
    parser.add_argument("--model", default="general")
    parser.add_argument("--scale", type=float, default=1, help="of the audio: 1 is 10,000 files, or an hour")
    parser.add_argument("--runs", type=Path, nargs="+", default=[], metavar="WORK", help="finished runs, to compare")
    given = parser.parse_args()
    if not set(given.cases) <= set(CASES):
        parser.error(f"the cases are {', '.join(CASES)}")
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        cases = Cases(given.model, given.scale, given.runs, Path(scratch).absolute())
        for case in given.cases or CASES:
            getattr(cases, case)()
