"""How good each side's models are: held-out log-likelihood, and accuracy from the i-vectors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import normalize

from emofactor.arrays import Array
from emofactor.models.gmm import Gmm
from emofactor.models.posteriors import Aligner
from emofactor.pipeline.plan import Plan
from emofactor.steps.reading import read_joined_frames, read_tree, read_vectors
from emofactor.store.workdir import WorkDir
from measure import emofactor, shell


def frames_of(work: Path) -> Array:
    plan = Plan(WorkDir(work), 1)
    return read_joined_frames(plan.chains.features("sdc112", plan.corpora["speech"].utterances))


def accuracy(ivectors: dict[str, Array], labels: dict[str, tuple[str, str]]) -> float:
    """EMO-DB's seven emotions, leaving one speaker out, with no speaker normalisation."""
    vectors = np.array([ivectors[key] for key in labels])
    speakers, emotions = zip(*labels.values(), strict=True)
    scaled = 10 * normalize(vectors - vectors.mean(axis=0))
    predicted = cross_val_predict(
        LogisticRegression(C=0.1, max_iter=1000), scaled, emotions, groups=speakers, cv=LeaveOneGroupOut()
    )
    return 100 * float(np.mean(predicted == np.array(emotions)))


def ours(work: Path, held_out: Path, labels: dict[str, tuple[str, str]]) -> tuple[float, float]:
    plan = Plan(WorkDir(work), 1)
    training, frames = plan.final_training(), frames_of(held_out)
    ubm = Gmm(**read_tree(*plan.chains.fitted("ivector", training))["ubm"])
    vectors = read_vectors(plan.chains.vectors("ivector", training, training.utterances))
    ivectors = dict(zip(training.utterances.column("id"), vectors, strict=True))
    return Aligner(replace(ubm, prune=0)).moments(frames, 1)[1] / len(frames), accuracy(ivectors, labels)


def kaldis(folder: Path, held_out: Path, labels: dict[str, tuple[str, str]]) -> tuple[float, float]:
    emofactor(folder, "export", "sdc112", "--work", held_out, "--output", "held-out.ark")
    shell("gmm-global-get-frame-likes final.dubm ark:held-out.ark ark,t:likes", folder)

    def text_archive(pattern: str) -> dict[str, Array]:
        lines = [line.split() for path in folder.glob(pattern) for line in path.read_text().splitlines()]
        return {words[0]: np.array(words[2:-1], float) for words in lines}

    return float(np.concatenate(list(text_archive("likes").values())).mean()), accuracy(
        text_archive("ivectors.*"), labels
    )
