"""What prediction costs on one core: inference.py MODEL [HOURS ...]. The calls are EMO-DB with pauses, repeated."""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from emofactor import load_model
from emofactor.corpora import emodb
from emofactor.util.resources import model_file
from measure import OUT, corpus, emofactor


def write_call(path: Path, recordings: list[str], hours: float) -> None:
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", 16_000, 1) as call:
        for recording in itertools.cycle(recordings):
            turn = np.pad(soundfile.read(recording)[0], (0, 8000))
            call.write(0.5 * turn + 1e-3 * rng.standard_normal(len(turn), np.float32))
            if call.frames >= hours * 3600 * 16_000:
                return


def main(model_path: Path, calls: list[float], folder: Path) -> None:
    recordings = [u.path for u in emodb.read(corpus("emodb")).utterances]
    model, sample = load_model(model_path), recordings[::10]
    model.predict(sample[0])
    started = time.process_time()
    for recording in sample:
        model.predict(recording)
    speed = sum(soundfile.info(path).duration for path in sample) / (time.process_time() - started)
    print(f"{model_path.name}: {speed:.0f} times real time, file by file")
    tries = [emofactor(folder, "predict", model_path, sample[0]) for _ in range(3)]
    print(f"one short file  {min(tries, key=lambda cost: cost.wall)}")
    for hours in calls:
        write_call(folder / "call.wav", recordings, hours)
        print(f"{hours:4g} h timeline {emofactor(folder, 'predict', model_path, 'call.wav', '--timeline')}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        main(model_file(sys.argv[1]).absolute(), [float(hours) for hours in sys.argv[2:]], Path(scratch))
