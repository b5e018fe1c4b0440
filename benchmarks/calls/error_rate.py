"""The diarisation error rate of --timeline: python benchmarks/calls/error_rate.py FOLDER [MODEL]

FOLDER holds NAME.flac and NAME.rttm.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from emofactor import load_model
from emofactor.inference.embedding import NoSpeechError


def read_rttm(path):
    rows = map(str.split, path.read_text(encoding="utf-8").splitlines())
    return [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def errors(truth, found, collar=0.25, overlap=True):
    """Seconds of speech, and of it missed, falsely found and confused. Turns are (start, end, speaker)."""
    times = np.arange(0.005, max(end for _, end, _ in [*truth, *found]), 0.01)
    scored = ~np.any([abs(times - edge) < collar for turn in truth for edge in turn[:2]], axis=0)

    def active(turns):  # (speaker, frame)
        names = sorted({name for *_, name in turns})
        rows = [np.any([(a <= times) & (times < b) for a, b, who in turns if who == name], axis=0) for name in names]
        return np.array(rows, int).reshape(-1, len(times))

    real, said = active(truth), active(found)
    scored &= overlap | (real.sum(axis=0) < 2)
    real, said = real[:, scored], said[:, scored]
    shared, surplus = real @ said.T, said.sum(axis=0) - real.sum(axis=0)
    missed, right = np.maximum(-surplus, 0).sum(), shared[linear_sum_assignment(shared, maximize=True)].sum()
    return np.array([real.sum(), missed, np.maximum(surplus, 0).sum(), real.sum() - missed - right]) / 100


def turns_of(model, path):
    try:
        return [(segment.start, segment.end, segment.speaker) for segment in model.timeline(path)]
    except NoSpeechError:
        return []


if __name__ == "__main__":
    if not (files := sys.argv[1:] and sorted(Path(sys.argv[1]).glob("*.rttm"))):
        sys.exit(__doc__)
    model = load_model(sys.argv[2] if sys.argv[2:] else "general")
    pairs = {path.stem: (read_rttm(path), turns_of(model, path.with_suffix(".flac"))) for path in files}
    for group in sorted({name.partition("-")[0] for name in pairs}):
        for overlap in (True, False):
            total = sum(errors(*pair, overlap=overlap) for name, pair in pairs.items() if name.startswith(group))
            missed, false, confused = 100 * total[1:] / total[0]
            print(
                f"{group}, overlap {'scored' if overlap else 'left out'}: {missed + false + confused:.1f}%"
                f" of {total[0]:.0f} s (missed {missed:.1f}, false {false:.1f}, confused {confused:.1f})"
            )
