"""The cost of whole commands: start-up and disk included."""

import json
import shlex
import subprocess
import sys
import timeit
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from emofactor.corpora import locate
from emofactor.data import datadir
from emofactor.data.utterance import Utterance
from emofactor.system import settings

OUT = Path(__file__).with_name("out")
EMOFACTOR = [sys.executable, "-m", "emofactor"]
RUNS = 3  # of the short steps, whose median counts
CONFIG = settings.load()
IVECTOR = CONFIG.representations["ivector"]
# A child's peak memory starts at its parent's, so a small process stands between.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(["bash", "-eo", "pipefail", "-c", sys.argv[1]], stdout=sys.stderr).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print([used.ru_utime + used.ru_stime, time.perf_counter() - started, megabytes])
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    cpu: float = 0.0
    wall: float = 0.0
    megabytes: float = 0.0  # of the largest process

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu + other.cpu, self.wall + other.wall, max(self.megabytes, other.megabytes))

    def beyond(self, shorter: "Cost", iterations: int) -> "Cost":
        """The marginal cost of one of the further iterations."""
        return Cost((self.cpu - shorter.cpu) / iterations, (self.wall - shorter.wall) / iterations, self.megabytes)

    def __str__(self) -> str:
        return f"{self.cpu:8.2f} s CPU {self.wall:8.2f} s wall {self.megabytes:6.0f} MB"


def median(costs: Iterable[Cost]) -> Cost:
    ordered = sorted(costs, key=lambda cost: cost.wall)
    return ordered[len(ordered) // 2]


def remove(folder: Path, *names: str) -> None:
    """Before a run: to replace a file, it would wait for the disk."""
    for name in names:
        (folder / name).unlink(missing_ok=True)


def shell(script: str, folder: Path) -> Cost:
    done = subprocess.run([sys.executable, "-S", "-c", STOPWATCH, script], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{script}\n{done.stderr[-3000:]}")
    return Cost(*json.loads(done.stdout))


def emofactor(folder: Path, *arguments: object) -> Cost:
    return shell(shlex.join([*EMOFACTOR, *map(str, arguments)]), folder)


def sgemm_gigaflops() -> float:
    matrix = np.ones((2000, 2000), np.float32)
    return 2 * 2000**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5)) / 1e9


def corpus(name: str) -> Path:
    return locate.find(name, CONFIG) or sys.exit(locate.how_to_get(name, CONFIG))


def data_directory(folder: Path, utterances: list[Utterance]) -> Path:
    """As WAV, which is all that Kaldi reads."""
    folder.mkdir()
    for u in utterances:
        soundfile.write(folder / f"{u.id}.wav", *soundfile.read(u.path, dtype="int16"))
    for name, text in datadir.render(u._replace(path=str(folder / f"{u.id}.wav")) for u in utterances).items():
        (folder / name).write_text(text)
    return folder
