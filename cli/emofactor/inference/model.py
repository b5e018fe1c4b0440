"""A saved model: its systems, on new recordings."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import IOBase
from pathlib import Path

import numpy as np

from emofactor.data.scan import measure
from emofactor.data.selection import audio_number
from emofactor.data.utterance import DIMENSIONS, Utterance
from emofactor.inference.profile import Profile
from emofactor.inference.recording import Audio, ChannelsError, Recording, Result, as_utterance, opened
from emofactor.inference.timeline import Segment, Stretches, segments_of, stretches_of
from emofactor.inference.voices import encoder_part, voice_of
from emofactor.speech import segmentation
from emofactor.store import archive
from emofactor.system.system import System
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError, raise_all
from emofactor.util.resources import model_file


@dataclass(frozen=True)
class Prediction:
    emotion: str  # empty if the model was trained on ratings alone
    probabilities: dict[str, float]
    language: str | None = None  # a two-level model's
    familiarity: float | None = None  # 1 for audio like its training set; towards 0.25 the probabilities flatten
    dimensions: dict[str, float] | None = None  # such as arousal and valence, if the model was trained on them


class Model:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = model_file(path)
        header, tree = archive.read(self.path, "model")
        self.fingerprint, self.settings = header.checksum or header.fingerprint, header.settings
        try:
            self._systems = {norm: System.restore(self.settings, arrays) for norm, arrays in tree.items()}
            self._rater = self._systems.get(DIMENSIONS)
            self.system = self._systems.get("none") or self._systems[DIMENSIONS]
            self.emotions = self.system.classes if "none" in self._systems else []
            self.dimensions = self._rater.classes if self._rater else []
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise UserError(f"{path} is a damaged model ({error!r})") from error
        obstacles = [part.front_end.obstacle() for part in self.system.parts]
        raise_all(f"{path} cannot be used here", filter(None, obstacles))

    def was_trained_on(self, utterance: Utterance) -> bool:
        """Whether this very audio was in its training set, so that its result says nothing of the model."""
        heard = self.system.tree.get("trained_on", ())
        if not len(heard) or not os.path.isfile(utterance.path):  # a pipe cannot be read twice
            return False
        found = measure(utterance)
        return not isinstance(found, str) and audio_number(found[0]) in heard

    def predict(
        self,
        recording: Recording,
        profile: Profile | None = None,
        channel: int | None = None,
        *,
        sample_rate: int | None = None,
    ) -> Prediction:
        """One emotion for all of the speech. Different people on different channels need a `channel` (from 1)."""
        with opened(recording, sample_rate, channel) as audio:
            return self._predict(audio, profile)

    def predict_channels(
        self, recording: Recording, profile: Profile | None = None, *, sample_rate: int | None = None
    ) -> dict[int | None, Prediction]:
        """By channel (from 1) if the channels carry different people; else the one prediction, under None."""
        with opened(recording, sample_rate) as audio:
            return _by_channel(self._predict, audio, profile)

    def timeline(
        self,
        recording: Recording,
        profile: Profile | None = None,
        channel: int | None = None,
        *,
        sample_rate: int | None = None,
    ) -> list[Segment]:
        """Each stretch of one speaker's speech on each person's channel, or on the one given (from 1)."""
        with opened(recording, sample_rate, channel) as audio:
            sides = self.stretches(audio, profile)
        return segments_of(sides, self.emotions, self.dimensions, bool(self._system(profile).tree.get("familiarity")))

    def stretches(self, audio: Audio, profile: Profile | None = None) -> list[Stretches]:
        """For each person's channel of an open recording."""
        system, parts = self._system(profile), profile.parts if profile else None
        return list(
            _by_channel(lambda side, _: stretches_of(side, system, parts, self._rater), audio, profile).values()
        )

    def voice(self, profile: Profile) -> Array:
        if (part := encoder_part(self._system(profile))) is None:
            raise UserError(f"a profile of {self.path} holds no voice; only those of the default encoder's models do")
        return voice_of(profile.parts[str(part)]["mean"])

    def _predict(self, audio: Audio, profile: Profile | None) -> Prediction:
        system = self._system(profile)
        scores = system.evaluate(observed := system.observe(audio.signals()), profile.parts if profile else None)
        shares = np.exp(scores.log_probabilities(system.scale, self.emotions)[0]).tolist() if self.emotions else []
        ratings = self._rater.evaluate(observed).raw[0].tolist() if self._rater else []
        return Prediction(
            self.emotions[np.argmax(shares)] if shares else "",
            dict(zip(self.emotions, shares, strict=True)),
            scores.languages[0] if scores.languages else None,
            float(scores.familiarity[0]) if system.tree.get("familiarity") else None,
            dict(zip(self.dimensions, ratings, strict=True)) or None,
        )

    def require_emotions(self, purpose: str) -> None:
        if not self.emotions:
            raise UserError(f"{self.path} predicts only {', '.join(self.dimensions)}; {purpose} needs emotions")

    def enroll(
        self, recordings: Iterable[Recording], channel: int | None = None, *, sample_rate: int | None = None
    ) -> Profile:
        """A profile from one speaker's neutral recordings."""
        if isinstance(recordings, Utterance | str | bytes | np.ndarray | IOBase) or not isinstance(
            recordings, Iterable
        ):
            raise UserError("enroll takes a list of recordings")
        system, observed, problems = self._enrolled(), [], []
        segmentation.fetch()  # or every recording would report that it is missing
        for recording in recordings:
            u = as_utterance(recording, channel)
            try:
                if u.emotion not in ("", "neutral", self.settings["neutral"]):
                    raise UserError(f"{u.where}: it is labelled '{u.emotion}', and a profile needs neutral speech")
                with opened(recording, sample_rate, channel) as audio:
                    observed.append(system.observe(audio.signals()))
            except UserError as error:
                problems.append(str(error))
        raise_all("no profile was made", problems or ["there are no recordings"] * (not observed))
        return Profile.of(self.fingerprint, observed)

    def load_profile(self, path: str | os.PathLike[str]) -> Profile:
        profile = Profile.load(Path(path))
        self._system(profile)
        return profile

    def _enrolled(self) -> System:
        if self.system.corrects_for_profiles:
            return self.system
        if "enrolled" not in self._systems:
            raise UserError(
                f"{self.path} takes no profiles: its system has no enrolled mode, or its corpus no neutral class"
            )
        return self._systems["enrolled"]

    def _system(self, profile: Profile | None) -> System:
        if not isinstance(profile, Profile | None):
            raise UserError(
                f"a profile comes from enroll() or load_profile(), and this is of type {type(profile).__name__};"
                " the rate of an array is given as sample_rate="
            )
        if profile and profile.model != self.fingerprint:
            raise UserError(f"the profile was made for another model than {self.path}; enroll the speaker again")
        return self._enrolled() if profile else self.system


def _by_channel(
    score: Callable[[Audio, Profile | None], Result], audio: Audio, profile: Profile | None
) -> dict[int | None, Result]:
    try:
        return {None: score(audio, profile)}
    except ChannelsError:
        if profile:  # it is one person's
            raise
        if not (found := audio.each_channel(lambda side: score(side, profile))):
            raise
        return dict(found.items())
