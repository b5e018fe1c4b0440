"""A general model on the corpora that it was not trained on, as `evaluate` measures it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from emofactor.audio import RATE
from emofactor.audio.clean import resample
from emofactor.audio.decode import array_stream
from emofactor.audio.degrade import degrade
from emofactor.data.audio import Audio
from emofactor.data.utterance import CLEAN, Utterance
from emofactor.evaluation import batches, transfer
from emofactor.evaluation.answers import REFUSED, Answers
from emofactor.inference import evaluating
from emofactor.inference.batch import Result
from emofactor.inference.model import Model
from emofactor.inference.recording import opened
from emofactor.recipe.corpora import Corpus
from emofactor.recipe.general import General
from emofactor.util.arrays import Settings
from emofactor.util.errors import raise_all
from emofactor.util.progress import progress_bar

CHANNELS = (CLEAN, "phone")
NORMS = ("none", "adaptive")


class Unseen:
    """One corpus under one condition."""

    def __init__(self, model: Model, corpus: Corpus, condition: str, results: list[Result]) -> None:
        self.model = model
        self.corpus = corpus
        self.condition = condition
        self.results = results
        self.name = f"general-to-{corpus.name}" + ("" if condition == CLEAN else f"-{condition}")
        self.answers = {norm: evaluating.answers_of(model, results, norm == "adaptive") for norm in NORMS}
        self.figures = {norm: _figures(answers) for norm, answers in self.answers.items()}

    @property
    def is_acted(self) -> bool:
        """Whether it has several of the model's emotions, and not only neutral speech."""
        return set(self.answers["none"].labels) != {"neutral"}

    def record(self, system: str, norm: str) -> Settings:
        about = {"task": self.name, "system": system, "speaker_norm": norm}
        return about | self.figures[norm] | {"notes": self.corpus.notes}

    def predictions(self) -> Iterator[list[object]]:
        answers = self.answers["none"]
        yield ["utterance", "speaker", "reference", "predicted", *answers.classes]
        counted = (own.utterance for own in self.results if own.utterance.emotion in answers.classes)
        for u, scored, row in zip(counted, answers.scored, answers.probabilities, strict=True):
            found = [answers.classes[row.argmax()], *(float(f"{value:.6g}") for value in row)] if scored else [REFUSED]
            yield [u.id, u.speaker, u.emotion, *found]

    def by_kind_of_batch(self) -> dict[str, Settings]:
        """The mean recall under each speaker normalisation."""
        if self.figures["none"]["uar_four"] is None:
            return {}
        labels = np.array([own.utterance.emotion for own in self.results])
        speakers = np.array([own.utterance.speaker for own in self.results])
        unnamed = [replace(own, utterance=own.utterance._replace(speaker="")) for own in self.results]
        figures = {"no speakers are named": self._mean_recalls([unnamed])}
        for kind, draw in batches.KINDS.items():
            drawn = draw(labels, speakers, np.random.default_rng(0))
            figures[kind] = self._mean_recalls([[self.results[row] for row in rows] for rows in drawn])
        return figures

    def _mean_recalls(self, drawn: list[list[Result]]) -> Settings:
        figures = {}
        for norm in NORMS:
            parts = [evaluating.answers_of(self.model, results, norm == "adaptive") for results in drawn]
            joined = Answers(
                classes=self.model.emotions,
                labels=np.concatenate([part.labels for part in parts]),
                speakers=np.concatenate([part.speakers for part in parts]),
                probabilities=np.concatenate([part.probabilities for part in parts]),
            )
            figures[norm] = joined.of_four_emotions()["uar_four"]
        return figures


def run_tests(model: Model, general: General, nj: int) -> list[Unseen]:
    tests = []
    with progress_bar("test", len(CHANNELS) * len(general.tested) or 1) as show:
        for corpus in general.tested:
            usable = general.usable(corpus)
            only_neutral = set(usable.column("emotion")) == {"neutral"}  # such a batch would be too easy
            utterances = (corpus.utterances if only_neutral else usable).utterances
            for condition in CHANNELS:
                results = evaluating.scored(model, utterances, nj, partial(_opened_under, condition))
                trained_on = (own.utterance.where for own in results if own.trained_on)
                raise_all(f"the model was trained on recordings of {corpus.title}, which tests it", trained_on)
                tests.append(Unseen(model, corpus, condition, results))
                show(len(tests))
    return tests


def _figures(answers: Answers) -> Settings:
    neutral = answers.where((answers.labels == "neutral") & answers.scored)
    alarms = transfer.alarms(neutral.probabilities, answers.classes) if len(neutral) else None
    return answers.figures() | {"alarms": alarms}


@contextmanager
def _opened_under(condition: str, utterance: Utterance) -> Iterator[Audio]:
    with opened(utterance) as audio:
        if condition == CLEAN:
            yield audio
        else:
            rng = np.random.default_rng(int(utterance.digest, 16))
            signal = degrade(resample(audio.signal(), audio.stream.rate), condition, rng)
            yield Audio(array_stream(signal, RATE), utterance._replace(start=0.0, end=None, channel=None))
