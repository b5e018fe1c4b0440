"""A saved model: the steps of the stages, on signals in memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.audio import RATE
from emofactor.backends import classifier
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError, raise_all
from emofactor.features import front_end, missing_extra
from emofactor.inference.profile import Profile
from emofactor.inference.recording import speech_of
from emofactor.inference.timeline import Segment, with_context
from emofactor.models import calibration
from emofactor.models.representations import REPRESENTATIONS, EmotionFactors
from emofactor.models.speaker_norm import relative_to
from emofactor.models.stats import Stats
from emofactor.store import archive

Recording = str | os.PathLike[str] | Utterance


@dataclass(frozen=True)
class Prediction:
    emotion: str
    probabilities: dict[str, float]
    language: str | None = None  # a two-level model's


class Chain:
    """A model under one speaker normalisation."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.settings, self.classifier, self.scale = settings, tree["classifier"], float(tree["scale"])
        self.representations: list[Any] = [
            None
            if entry["type"] == "direct"
            else REPRESENTATIONS[entry["type"]](tree["representations"][str(index)], entry)
            for index, entry in enumerate(settings["representations"])
        ]

    def check(self) -> None:
        """Raises ValueError if the front ends do not fit the arrays."""
        for settings, representation in zip(self.settings["features"], self.representations, strict=True):
            if representation:
                Stats.of(representation.ubm, front_end(settings["type"]).extract([np.ones(RATE // 10)], settings))

    def observe(self, signals: list[Array]) -> list[Array | Stats]:
        """For each representation: its vectors, or the statistics that still wait for a speaker."""
        observed: list[Array | Stats] = []
        for settings, representation in zip(self.settings["features"], self.representations, strict=True):
            features = front_end(settings["type"]).extract(signals, settings)
            if representation is None:
                observed.append(np.array(features))
            else:
                stats = Stats.of(representation.ubm, features)
                observed.append(stats if isinstance(representation, EmotionFactors) else representation.vectors(stats))
        return observed

    def vectors(self, signal: Array, profile: Profile | None) -> list[Array]:
        settings, parts = self.settings["classifier"], []
        for index, (own, representation) in enumerate(zip(self.observe([signal]), self.representations, strict=True)):
            known = profile.parts[str(index)] if profile else {}
            if isinstance(own, Stats):
                own = representation.vectors(own, Stats(**known) + own if known else own)
            elif known and settings["speaker_scaling"]:
                own = relative_to(
                    own, known["mean"], self.classifier["speaker_priors"][str(index)], settings["enrolment_weight"]
                )
            parts.append(own)
        return parts

    def judge(self, signal: Array, profile: Profile | None) -> tuple[Array, str | None]:
        """Log probabilities, and the language if the model identifies one."""
        parts, settings = self.vectors(signal, profile), self.settings["classifier"]
        scores = calibration.log_softmax(self.scale * classifier.score(self.classifier, parts, settings))[0]
        if "language" not in self.classifier:
            return scores, None
        return scores, self.classifier["language"]["classes"][classifier.identify(self.classifier, parts, settings)[0]]


class Model:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        header, tree = archive.read(self.path, "model")
        self.fingerprint, self.settings = header.fingerprint, header.settings
        try:
            self._chains = {norm: Chain(chain, self.settings) for norm, chain in tree.items()}
            self.emotions: list[str] = list(self._chains["none"].classifier["classes"])
            obstacles = [missing_extra(entry["type"]) for entry in self.settings["features"]]
            for chain in self._chains.values():
                chain.check()
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise UserError(f"{path} is a damaged model ({error!r})") from error
        raise_all(f"{path} cannot be used here", filter(None, obstacles))

    def predict(self, recording: Recording, profile: Profile | None = None) -> Prediction:
        """One emotion for the recording. A long one gets the mean over its stretches of speech, by their length."""
        chain, total, seconds, languages = self._chain(profile), np.zeros(len(self.emotions)), 0.0, []
        for stretch in speech_of(as_utterance(recording), timeline=False, one_speaker=bool(profile)):
            scores, language = chain.judge(stretch.signal, profile)
            total, seconds = (
                total + np.exp(scores) * (stretch.end - stretch.start),
                seconds + stretch.end - stretch.start,
            )
            languages.append(language)
        return self._prediction(total / seconds, max(dict.fromkeys(languages), key=languages.count))

    def timeline(
        self, recording: Recording, profile: Profile | None = None, channel: int | None = None
    ) -> list[Segment]:
        """Each stretch of speech on each channel, or on the one given (from 1)."""
        chain, utterance = self._chain(profile), as_utterance(recording, channel)
        spans, scores = [], []
        for stretch in speech_of(utterance, timeline=True, one_speaker=bool(profile)):
            spans.append((stretch.start, stretch.end, stretch.channel + 1))
            scores.append(chain.judge(stretch.signal, profile)[0])
        judged = (self._prediction(row) for row in with_context(spans, np.exp(scores)))
        segments = [
            Segment(*span, found.emotion, found.probabilities) for span, found in zip(spans, judged, strict=True)
        ]
        return sorted(segments, key=lambda segment: (segment.start, segment.channel))

    def enroll(self, recordings: Sequence[Recording]) -> Profile:
        """A profile from one speaker's neutral recordings."""
        chain, observed, problems = self._enrolled(), [], []
        for u in map(as_utterance, recordings):
            try:
                if u.emotion not in ("", "neutral", self.settings["neutral"]):
                    raise UserError(f"{u.where}: it is labelled '{u.emotion}', and a profile needs neutral speech")
                observed += [
                    chain.observe([stretch.signal]) for stretch in speech_of(u, timeline=False, one_speaker=True)
                ]
            except UserError as error:
                problems.append(str(error))
        raise_all("no profile was made", problems or ["there are no recordings"] * (not observed))
        return Profile.of(self.fingerprint, observed)

    def load_profile(self, path: str | os.PathLike[str]) -> Profile:
        profile = Profile.load(Path(path))
        self._chain(profile)
        return profile

    def _enrolled(self) -> Chain:
        if "enrolled" not in self._chains:
            raise UserError(
                f"{self.path} takes no profiles: its system has no enrolled mode, or its corpus no neutral class"
            )
        return self._chains["enrolled"]

    def _chain(self, profile: Profile | None) -> Chain:
        if profile and profile.model != self.fingerprint:
            raise UserError(f"the profile was made for another model than {self.path}; enroll the speaker again")
        return self._enrolled() if profile else self._chains["none"]

    def _prediction(self, probabilities: Array, language: str | None = None) -> Prediction:
        return Prediction(
            self.emotions[probabilities.argmax()],
            dict(zip(self.emotions, probabilities.tolist(), strict=True)),
            language,
        )


def as_utterance(recording: Recording, channel: int | None = None) -> Utterance:
    utterance = recording if isinstance(recording, Utterance) else Utterance("", os.fspath(recording), "")
    return utterance._replace(channel=channel - 1) if channel else utterance
