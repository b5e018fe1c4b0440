"""Fit cli/emofactor/packaged/voices.h5, the projection that tells voices apart whatever their emotion.

    python utils/fit_voices.py OUTPUT.h5 emodb=DIR cremad=DIR banglaser=DIR commonvoice=DIR librispeech=DIR

The packaged one was fitted on those five, with train-clean-100 as LibriSpeech.
"""

import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from emofactor.audio import RATE
from emofactor.audio.clean import levelled
from emofactor.audio.degrade import degrade
from emofactor.corpora.credits import credit_lines
from emofactor.data.load import load_windows
from emofactor.inference.speaker_embedding import COLUMNS, ENCODER, LAYERS
from emofactor.store import archive
from emofactor.system import settings

MAX_CLIPS, MAX_PIECES, PIECE_SECONDS = 24, 6, (1.0, 3.0)  # of a speaker; of a clip
COMPONENTS, DIMENSIONS, SHRINKAGE = 1000, 200, 0.3


def examples(corpora):
    """(speaker, signal): short pieces, mostly over a phone line, and some with noise or another voice behind them."""
    rng, by_speaker, behind = np.random.default_rng(0), defaultdict(list), np.zeros(1)
    for name, folder in corpora:
        for u in import_module(f"emofactor.corpora.{name}").read(Path(folder)).utterances:
            by_speaker[f"{name}/{u.speaker}"].append(u)
    for speaker, clips in sorted(by_speaker.items()):
        for index in rng.permutation(len(clips))[:MAX_CLIPS]:
            speech = np.concatenate(load_windows(clips[index], 0))
            count = max(1, round(len(speech) / RATE / rng.uniform(*PIECE_SECONDS)))
            for piece in np.array_split(speech, count)[: MAX_PIECES if len(clips) < MAX_PIECES else 1]:
                piece = piece + 0.05 * 10 ** (-rng.uniform(15, 50) / 20) * rng.standard_normal(len(piece))
                if rng.random() < 0.25:
                    piece += 10 ** (-rng.uniform(12, 22) / 20) * np.resize(behind, len(piece))
                condition = rng.choice(["phone", "gsm", ""], p=[0.7, 0.1, 0.2])
                yield speaker, levelled(degrade(piece, condition, rng) if condition else piece.astype(np.float32))
        behind = speech


def observe(corpora):
    shallow = ENCODER.model_copy(update={"depth": LAYERS / 12})  # the same first layers, sooner
    speakers, vectors = zip(*((who, shallow.extract([signal])[0]) for who, signal in examples(corpora)), strict=True)
    return np.array(speakers), np.array(vectors)


def fit(speakers, vectors, components=COMPONENTS, dimensions=DIMENSIONS, shrinkage=SHRINKAGE):
    """Principal components, then linear discriminants: one voice varies by 1 along each."""
    mean, spread = vectors.mean(axis=0), vectors.std(axis=0)
    scaled = (vectors - mean) / spread
    basis = np.random.default_rng(0).standard_normal((scaled.shape[1], components), np.float32)
    for _ in range(2):  # the discriminants need only the span of the components
        basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
    reduced = (scaled @ basis).astype(np.float64)
    _, who, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    centres = np.array([reduced[who == index].mean(axis=0) for index in range(len(counts))])
    residuals = reduced - centres[who]
    within = residuals.T @ residuals / (len(who) - len(counts))
    within += shrinkage * within.diagonal().mean() * np.eye(components)
    directions = eigh(np.cov(centres[counts > 2].T), within)[1][:, : -dimensions - 1 : -1]
    return {"mean": mean, "matrix": (basis @ directions / spread[:, None]).astype(np.float32)}


def save(path, tree, corpus_names):
    published = settings.load().corpora
    header = archive.Header(
        "voices",
        settings={"credits": credit_lines(published[name] for name in corpus_names)},
        description="the projection from the encoder's early layers to a voice",
    )
    archive.write(Path(path), header, {name: array.astype(np.float16) for name, array in tree.items()})


if __name__ == "__main__":
    corpora = [argument.split("=", 1) for argument in sys.argv[2:]]
    speakers, vectors = observe(corpora)
    save(sys.argv[1], fit(speakers, vectors[:, COLUMNS]), [name for name, _ in corpora])
