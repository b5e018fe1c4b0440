"""The calls recipe's bookkeeping on a large table: python benchmarks/calls/table.py [--rows 20000] [--stages]

It times stage 0, as a command of its own, before and after half of the recordings are deleted. The recordings are a few
bytes each, so hashing new ones is not measured. With --stages RECORDING, every call gets a copy of that recording's
timeline, and stages 1 and 2 are timed too, as on a night without new calls. A quarter of the rows shows the growth.
"""

import argparse
import csv
import datetime
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from emofactor import load_model
from emofactor.calls import store
from emofactor.calls.diarisation import diarised
from emofactor.calls.jobs import DiariseJob
from emofactor.calls.options import USUAL_MODEL, Options
from emofactor.calls.timelines import Timelines, code_key
from emofactor.store import archive
from emofactor.store.workdir import WorkDir

CALLS_OF_A_CLIENT = 20
FIRST_DAY = datetime.date(2025, 1, 6)


def write_service(folder: Path, rows: int, bare: bool) -> list[Path]:
    """A FreePBX log with bare names of files in YYYY/MM/DD, or a table of paths in one folder."""
    paths = []
    with (folder / "calls.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "client", "date", "channel"])
        for row in range(rows):
            client, week = divmod(row, CALLS_OF_A_CLIENT)
            date = FIRST_DAY + datetime.timedelta(7 * week + client % 5)
            path = folder / (f"{date:%Y/%m/%d}" if bare else "audio") / f"call-{row}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(row))
            number = f"+4420794{client:05}" if week % 2 else f"020 794{client:05}"
            table.writerow([path.name if bare else path.relative_to(folder), number, date, "left"])
            paths.append(path)
    return paths


def timed(command: str, folder: Path) -> float:
    started = time.perf_counter()
    words = [sys.executable, "-m", "emofactor", command, "--work", str(folder / "work")]
    subprocess.run(words, check=True, capture_output=True)
    return time.perf_counter() - started


def copy_timeline(work: WorkDir, recording: str) -> None:
    model = load_model(USUAL_MODEL)
    settings, tree = diarised(model, recording, 1)
    timelines = Timelines(work, model)
    for call in store.load_calls(work).calls:
        job = DiariseJob(USUAL_MODEL, call.path, call.channel, timelines.path(call))
        header = archive.Header("timeline", job.fingerprint(), settings | {"code": code_key()})
        archive.write(job.output, header, tree, durable=False)


def measure(rows: int, bare: bool, recording: str | None) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "service")
        folder.mkdir()
        paths = write_service(folder, rows, bare)
        Options(corpus=str(folder / "calls.csv")).save(WorkDir(folder / "work"))
        seconds = {"stage 0, all new": timed("prepare-calls", folder)}
        if recording:
            copy_timeline(WorkDir(folder / "work"), recording)
            timed("diarise-calls", folder)  # it meets the copies for the first time
            seconds["stage 1, nothing new"] = timed("diarise-calls", folder)
            seconds["stage 2"] = timed("score-calls", folder)
        for path in paths[::2]:
            path.unlink()
        seconds["stage 0, half deleted"] = timed("prepare-calls", folder)
        folder = folder.rename(folder.with_name("moved"))
        seconds["stage 0, then moved"] = timed("prepare-calls", folder)
        calls = store.load_calls(WorkDir(folder / "work")).calls
        if len({call.digest for call in calls if not call.error}) != rows:
            sys.exit("some calls were lost")
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--stages", metavar="RECORDING", help="a call with the client on the left channel")
    arguments = parser.parse_args()
    for bare in (False, True):
        recording = None if bare else arguments.stages
        small, large = (measure(rows, bare, recording) for rows in (arguments.rows // 4, arguments.rows))
        print("Bare names, in YYYY/MM/DD" if bare else "Paths, in one folder")
        for name, seconds in large.items():
            print(f"  {name:<24}{seconds:6.1f} s, {seconds / small[name]:.1f} times a quarter of the rows", flush=True)


if __name__ == "__main__":
    main()
