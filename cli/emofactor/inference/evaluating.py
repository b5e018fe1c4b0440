"""What `predict` answers on labelled recordings."""

from collections.abc import Sequence

import numpy as np

from emofactor.data.utterance import Utterance
from emofactor.evaluation.answers import Answers
from emofactor.inference import batch
from emofactor.inference.batch import Opener, Result
from emofactor.inference.embedding import NoSpeechError
from emofactor.inference.model import Model
from emofactor.util.errors import raise_all


def scored(model: Model, recordings: Sequence[Utterance], nj: int, opener: Opener | None = None) -> list[Result]:
    """A recording without speech is a wrong answer. One that cannot be read leaves no figure to give."""
    model.fetch()
    results = list(batch.score_each(model, recordings, nj, reading=batch.Reading(opener=opener)))
    problems = [str(own.error) for own in results if own.error and not isinstance(own.error, NoSpeechError)]
    problems += [
        f"{own.utterance.where}: its channels carry different people; say in a channel column whose label this is"
        for own in results
        if len(own.sides) > 1 and own.utterance.emotion
    ]
    raise_all(f"{len(problems)} of {len(results)} recordings cannot be used", problems)
    return results


def answers_of(model: Model, results: Sequence[Result], adaptive: bool) -> Answers:
    """All results form the batch. Those whose label is one of the model's classes are its answers."""
    refused = np.full(len(model.emotions), np.nan)
    decided = batch.decide(model.decider(), results, adaptive)
    answers = Answers(
        classes=model.emotions,
        labels=np.array([own.utterance.emotion for own in results]),
        speakers=np.array([own.utterance.speaker.casefold() or f"\n{row}" for row, own in enumerate(results)]),
        probabilities=np.array([sides[0] if sides else refused for sides in decided]),
    )
    return answers.where(np.isin(answers.labels, model.emotions))
