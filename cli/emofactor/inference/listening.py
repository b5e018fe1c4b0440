"""Scoring a user's recordings for `adapt`: whole if they have labels, and else segment by segment."""

import random
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from emofactor.data.audio import Audio
from emofactor.data.utterance import Utterance
from emofactor.features.functionals import functionals
from emofactor.inference.embedding import NoSpeechError, embed_whole, embedded_speech
from emofactor.inference.recording import opened
from emofactor.inference.repeats import Repeats
from emofactor.speech.cutting import segments
from emofactor.system.parts import Embedding
from emofactor.system.system import System
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError, raise_all
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers

SEGMENTS_A_SIDE = 60  # more would say little more of a speaker
MAX_POOL = 2_000  # a larger pool is sampled


@dataclass(frozen=True)
class Example:
    utterance: Utterance  # with its digest
    scores: Array  # calibrated
    conversation: float  # the prior that it is
    inputs: Array  # of the back end
    functionals: Array | None = None  # of a segment, to tell whether a pool holds one speaker


@dataclass
class Pool:
    examples: list[Example] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)  # why some recordings gave no example

    @property
    def scores(self) -> Array:
        if not self.examples:
            raise UserError("no speech was found in these recordings")
        return np.array([example.scores for example in self.examples])

    @property
    def conversation(self) -> Array:
        return np.array([example.conversation for example in self.examples])

    def decisions(self, system: System, scores: Array | None = None) -> Array:
        """The class that the system gives each, from its own scores or from these."""
        return system.log_posteriors(self.scores if scores is None else scores, self.conversation).argmax(axis=1)

    @property
    def inputs(self) -> Array:
        return np.array([example.inputs for example in self.examples])


def listen(system: System, recordings: list[Utterance], nj: int, whole: bool) -> Pool:
    """A large pool of segments is sampled."""
    shuffled = random.Random(0).sample(recordings, len(recordings))
    pool = Pool()
    errors = []
    repeats = Repeats()
    with closing(Workers(nj)) as workers, progress_bar("adapt", len(shuffled)) as show:
        results = workers.map(partial(_examples_of, system, whole), shuffled)
        for done, (recording, found) in enumerate(zip(shuffled, results, strict=True), 1):
            if isinstance(found, NoSpeechError):
                pool.unusable.append(str(found))
            elif isinstance(found, UserError):
                errors.append(str(found))
            elif not repeats.is_repeat(recording, found[0].utterance.digest):
                pool.examples += found
            show(done)
            if not whole and len(pool.examples) >= MAX_POOL:
                break
    raise_all(f"{len(errors)} of {len(shuffled)} recordings cannot be used", sorted(errors))
    pool.unusable.sort()
    return pool


def _examples_of(system: System, whole: bool, recording: Utterance) -> list[Example] | UserError:
    try:
        with opened(recording) as audio:
            if not whole:
                return _segments(system, audio)
            embedding = embed_whole(system, audio)
            return [_example(system, recording._replace(digest=audio.digest()), embedding)]
    except UserError as error:
        return error


def _segments(system: System, audio: Audio) -> list[Example]:
    chosen = []
    counts: Counter[int] = Counter()
    for found in embedded_speech(system, audio, segments):
        counts[found.speech.side] += 1
        if counts[found.speech.side] <= SEGMENTS_A_SIDE:
            chosen.append(found)
        if min(counts.values()) >= SEGMENTS_A_SIDE:
            break
    digest = audio.digest()
    examples = []
    for segment, embedding, _ in sorted(chosen, key=lambda found: found.speech.side):
        place = audio.utterance._replace(
            start=round(segment.start, 2),  # as a suggestion prints them
            end=round(segment.end, 2),
            channel=segment.side if len(counts) > 1 else audio.utterance.channel,
            digest=digest,
        )
        examples.append(_example(system, place, embedding, functionals(segment.signal)))
    return examples


def _example(system: System, utterance: Utterance, embedding: Embedding, functionals: Array | None = None) -> Example:
    vectors = system.vectors(embedding)
    scores = system.score(vectors)
    inputs = system.inputs(vectors)[0]
    return Example(utterance, system.scale * scores.raw[0], float(scores.conversation[0]), inputs, functionals)
