"""How good each side's models are: held-out log-likelihood, and accuracy from the i-vectors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import normalize

from emofactor.models.gmm import Gmm
from emofactor.models.posteriors import Aligner
from emofactor.store import archive
from emofactor.store.kaldi import read_table
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array
from measure import emofactor, shell


def vectors_in(path: Path) -> dict[str, Array]:
    rows = Rows.of(path, None)
    return dict(zip(rows.keys, rows.table("vectors"), strict=True))


def accuracy(ivectors: dict[str, Array], labels: dict[str, tuple[str, str]]) -> float:
    """EMO-DB's seven emotions, leaving one speaker out, with no speaker normalisation."""
    vectors = np.array([ivectors[key] for key in labels])
    speakers, emotions = zip(*labels.values(), strict=True)
    scaled = 10 * normalize(vectors - vectors.mean(axis=0))
    predicted = cross_val_predict(
        LogisticRegression(C=0.1, max_iter=1000), scaled, emotions, groups=speakers, cv=LeaveOneGroupOut()
    )
    return 100 * float(np.mean(predicted == np.array(emotions)))


def ours(folder: Path, labels: dict[str, tuple[str, str]]) -> tuple[float, float]:
    frames, ubm = (
        Rows.of(folder / "held-out.h5", None).table("frames"),
        Gmm(**archive.read(folder / "ubm.h5")[1]["ubm"]),
    )
    likelihood = Aligner(replace(ubm, prune=0)).moments(frames, 1)[1] / len(frames)
    return likelihood, accuracy(vectors_in(folder / "vectors.h5"), labels)


def kaldis(folder: Path, labels: dict[str, tuple[str, str]]) -> tuple[float, float]:
    emofactor(folder, "export", "held-out.h5", "--output", "held-out.ark")
    shell("gmm-global-get-frame-likes final.dubm ark:held-out.ark ark:likes.ark", folder)
    likelihoods = np.concatenate([values for _, values in read_table(folder / "likes.ark")])
    return float(likelihoods.mean()), accuracy(vectors_in(folder / "ivectors.ark"), labels)
