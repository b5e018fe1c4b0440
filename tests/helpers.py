"""Small synthetic corpora, and two ways to run a recipe on them."""

import csv
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import soundfile
import yaml

from emofactor.commands.jobs import run_planned
from emofactor.corpora import demo, locate
from emofactor.data.audio import open_audio
from emofactor.recipe import corpora, planning
from emofactor.recipe.experiment import Options, configure
from emofactor.recipe.plan import Plan
from emofactor.stages import STAGES
from emofactor.store import archive
from emofactor.store.workdir import HELD_BY_RUN, WorkDir
from emofactor.system import settings

ROOT = Path(__file__).resolve().parents[1]
STORED = ROOT / "tests/stored"  # files that earlier releases wrote
EMOTIONS = list(demo.STYLES)
COMMAND = [sys.executable, "-m", "emofactor"]
REAL = {name: locate.find(name, settings.load()) for name in ("emodb", "ravdess", "librispeech")}
SMALL_UBM = {"mixtures": 8, "growth_iterations": 2, "iterations": 3, "variance_floor": 0.01}
SMALL = {
    "corpus_folders": [],
    "augmentation": ["phone"],
    "background": {"ubm": SMALL_UBM, "eigenvoices": {"rank": 4, "iterations": 3}},
    "representations": {
        name: {"ubm": dict(SMALL_UBM), "total_variability": {"rank": 8}} for name in ("ivector", "ivector-mfcc")
    },
    "backends": {"cnn": {"epochs": 5}, "dnn": {"nodes": 16}},
}


def needs(*modules):
    return pytest.mark.skipif(not all(map(find_spec, modules)), reason=f"needs {', '.join(modules)}")


def needs_corpora(*names):
    return pytest.mark.skipif(not all(REAL[name] for name in names), reason=f"needs {', '.join(names)}")


def say(path, speaker, emotion, take, syllables=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, demo.speak(speaker, emotion, take, syllables), 16000)
    return path


def samples_of(utterance):
    with open_audio(utterance) as audio:
        return audio.samples, audio.stream.rate


def write_table(path, rows, header=("path", "speaker", "emotion")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_config(path, *changes):
    merged = {}
    for change in changes:
        merged = settings.merged(merged, change)
    path.write_text(yaml.safe_dump(merged), encoding="utf-8")
    return path


class Study:
    """Four speakers, four emotions, three takes; a background; and settings that make every model small."""

    def __init__(self, folder):
        self.folder = folder
        self.rows = [
            [str(say(folder / "audio" / f"{s}-{index}-{take}.wav", s, emotion, take)), f"0{s}", emotion]
            for s in range(1, 5)
            for index, emotion in enumerate(EMOTIONS)
            for take in range(3)
        ]
        self.table = write_table(folder / "list.csv", self.rows)
        self.background = folder / "background"
        for speaker in range(50, 60):
            for take in range(2):
                say(self.background / str(speaker) / f"{speaker}-{take}.wav", speaker, "neutral", take)
        self.config = write_config(folder / "small.yaml", SMALL)

    def run(self, work, systems="ef-gb", recipe="custom", changes=None, nj=1, cluster=None, report=False, **options):
        config = write_config(work.parent / f"{work.name}.yaml", SMALL, changes or {})
        options = {"corpus": [str(self.table)], "background": [str(self.background)]} | options
        return run_here(
            recipe, work, config, nj, cluster, report, systems=systems.split(",") if systems else [], **options
        )

    def arguments(self, work, systems="ef-gb"):
        options = {"corpus": self.table, "background": self.background, "config": self.config, "work": work}
        return ["run", "custom", "--systems", systems, *(f"--{name}={value}" for name, value in options.items())]


def plan_of(recipe, work, config, **options):
    folder, experiment = WorkDir(work), configure(recipe, Options(**options), config)
    experiment.save(folder)
    corpora.prepare(experiment, folder, 1, [])
    return planning.refresh(folder, 1) or Plan(folder, 1)


def run_here(recipe, work, config, nj=1, cluster=None, report=False, **options):
    """The stages in this process: much quicker than a process for each."""
    plan = plan_of(recipe, work, config, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(HELD_BY_RUN, str(plan.work.root))  # a lock would last as long as this process
        for command in STAGES:
            run_planned(command, work, nj, cluster)
    plan.work = WorkDir(work)  # with what the stages added to the ledger
    if report:
        from emofactor.report.files import write_all

        write_all(plan)
    return plan


def emofactor(*arguments, ok=True, command=COMMAND, env=None, **options):
    """The real command, which must never show a traceback."""
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert ok is None or (done.returncode == 0) == ok, done.stderr
    return done


def here(*arguments):
    """A command in this process. It raises what the real one would print."""
    from emofactor.commands.main import cli

    words = list(map(str, arguments))
    with pytest.MonkeyPatch.context() as patch:
        if "--work" in words:  # a lock would last as long as this process
            patch.setenv(HELD_BY_RUN, str(Path(words[words.index("--work") + 1]).resolve()))
        cli.main(words, standalone_mode=False)


def results(work):
    rows = json.loads((work / "results.json").read_text(encoding="utf-8"))["rows"]
    return {(row["task"], row["system"], row["speaker_norm"]): row for row in rows}


def predictions(work):
    return {path.name: path.read_bytes() for path in (work / "predictions").glob("*.csv")}


def archives(work, *kinds):
    """Path below exp/ -> fingerprint and checksum, for the archives of these kinds, or of all."""
    headers = {str(path.relative_to(work / "exp")): archive.read_header(path) for path in (work / "exp").rglob("*.h5")}
    return {name: (h.fingerprint, h.checksum) for name, h in headers.items() if not kinds or h.kind in kinds}
