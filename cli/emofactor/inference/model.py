"""A saved model: its systems, on new recordings."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import IOBase
from pathlib import Path

import numpy as np

from emofactor.data.audio import Audio
from emofactor.data.selection import audio_number
from emofactor.data.utterance import DIMENSIONS, Utterance
from emofactor.inference.profile import Profile
from emofactor.inference.recording import Recording, detected_speech, opened
from emofactor.inference.repeats import Repeats
from emofactor.inference.segments import ScoredSegment, score_segments
from emofactor.inference.speaker_embedding import encoder_part, speaker_embedding
from emofactor.inference.timeline import Segment, timeline_of
from emofactor.speech import segmentation
from emofactor.store import archive
from emofactor.system.parts import Embedding
from emofactor.system.stored import read_model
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
        self.fingerprint = header.checksum or header.fingerprint
        self.description = header.description
        self.settings = header.settings
        try:
            systems = {norm: read_model(self.settings, arrays) for norm, arrays in tree.items()}
            self.system = systems.get("none") or systems[DIMENSIONS]
            self.neutral: str = self.settings["neutral"]
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise UserError(f"{path} is a damaged model ({error!r})") from error
        self.rater = systems.get(DIMENSIONS)
        self.emotions = self.system.classes if "none" in systems else []
        self.dimensions = self.rater.classes if self.rater else []
        self._for_profiles = self.system if self.system.corrects_for_profiles else systems.get("enrolled")
        obstacles = [part.front_end.obstacle() for part in self.system.parts]
        raise_all(f"{path} cannot be used here", filter(None, obstacles))

    def predict(
        self,
        recording: Recording,
        profile: Profile | None = None,
        channel: int | None = None,
        *,
        sample_rate: int | None = None,
    ) -> Prediction:
        """One emotion for all of the speech. Different speakers on different channels need a `channel` (from 1)."""
        with opened(recording, sample_rate, channel) as audio:
            return self.predictions_of(audio, profile, one_side=True)[None]

    def predict_channels(
        self, recording: Recording, profile: Profile | None = None, *, sample_rate: int | None = None
    ) -> dict[int | None, Prediction]:
        """By channel (from 1) if the channels carry different speakers; else the one prediction, under None."""
        with opened(recording, sample_rate) as audio:
            return self.predictions_of(audio, profile)

    def timeline(
        self,
        recording: Recording,
        profile: Profile | None = None,
        channel: int | None = None,
        *,
        sample_rate: int | None = None,
    ) -> list[Segment]:
        """Each segment on each speaker's channel, or on the one given (from 1)."""
        with opened(recording, sample_rate, channel) as audio:
            return self.timeline_of(audio, profile)

    def enroll(
        self, recordings: Iterable[Recording], channel: int | None = None, *, sample_rate: int | None = None
    ) -> Profile:
        """A profile from one speaker's neutral recordings."""
        is_one_recording = isinstance(recordings, Utterance | str | bytes | np.ndarray | IOBase)
        if is_one_recording or not isinstance(recordings, Iterable):
            raise UserError("enroll takes a list of recordings")
        system = self._system_for_profiles()
        segmentation.fetch()  # or every recording would report that it is missing
        embeddings = []
        problems = []
        repeats = Repeats()
        for recording in recordings:
            try:
                with opened(recording, sample_rate, channel) as audio:
                    self._require_neutral(audio.utterance)
                    embedding = embed_sides(system, audio, one_side=True)[None]
                    if not repeats.is_repeat(audio.utterance, audio.digest()):
                        embeddings.append(embedding)
            except UserError as error:
                problems.append(str(error))
        raise_all("no profile was made", problems if problems or embeddings else ["there are no recordings"])
        return Profile(self.fingerprint, system.enrol(embeddings), len(embeddings))

    def load_profile(self, path: str | os.PathLike[str]) -> Profile:
        profile = Profile.load(Path(path))
        self._system(profile)
        return profile

    # What follows serves the commands, which open a recording themselves.

    def predictions_of(
        self, audio: Audio, profile: Profile | None, one_side: bool = False
    ) -> dict[int | None, Prediction]:
        system = self._system(profile)
        sides = embed_sides(system, audio, one_side or profile is not None)  # a profile is one speaker's
        return {channel: self._prediction(system, embedding, profile) for channel, embedding in sides.items()}

    def timeline_of(self, audio: Audio, profile: Profile | None) -> list[Segment]:
        with_familiarity = self._system(profile).familiarity is not None
        return timeline_of(self.segments_of(audio, profile), self.emotions, self.dimensions, with_familiarity)

    def segments_of(
        self, audio: Audio, profile: Profile | None = None, watch: Callable[[Array], object] = lambda block: None
    ) -> list[list[ScoredSegment]]:
        """For each side of the recording."""
        system = self._system(profile)
        speech = detected_speech(audio, by_speaker=True, one_side=profile is not None, watch=watch)
        return score_segments(speech, system, profile.enrolment if profile else None, self.rater)

    def was_trained_on(self, audio: Audio) -> bool:
        """Whether this very audio was in its training set, so that its result says nothing of the model."""
        return audio.is_short and audio_number(audio.digest()) in self.system.trained_on

    def speaker_embedding(self, profile: Profile) -> Array:
        part = encoder_part(self._system(profile))
        if part is None:
            raise UserError(f"a profile of {self.path} cannot identify its speaker; only the default encoder's can")
        return speaker_embedding(np.asarray(profile.enrolment[part]))

    def require_emotions(self, purpose: str) -> None:
        if not self.emotions:
            raise UserError(f"{self.path} predicts only {', '.join(self.dimensions)}; {purpose} needs emotions")

    def _prediction(self, system: System, embedding: Embedding, profile: Profile | None) -> Prediction:
        enrolment = profile.enrolment if profile else None
        scores = system.score(system.vectors(embedding, enrolment), enrolment=enrolment)
        probabilities = []
        if self.emotions:
            probabilities = np.exp(scores.log_probabilities(system.scale, self.emotions)[0]).tolist()
        ratings = self.rater.score(self.rater.vectors(embedding)).raw[0].tolist() if self.rater else []
        return Prediction(
            emotion=self.emotions[np.argmax(probabilities)] if probabilities else "",
            probabilities=dict(zip(self.emotions, probabilities, strict=True)),
            language=scores.languages[0] if scores.languages else None,
            familiarity=float(scores.familiarity[0]) if system.familiarity else None,
            dimensions=dict(zip(self.dimensions, ratings, strict=True)) or None,
        )

    def _require_neutral(self, utterance: Utterance) -> None:
        if utterance.emotion not in ("", "neutral", self.neutral):
            raise UserError(
                f"{utterance.where}: it is labelled '{utterance.emotion}', and a profile needs neutral speech"
            )

    def _system_for_profiles(self) -> System:
        if self._for_profiles is None:
            raise UserError(
                f"{self.path} takes no profiles: its system has no enrolled mode, or its corpus no neutral class"
            )
        return self._for_profiles

    def _system(self, profile: Profile | None) -> System:
        if profile is None:
            return self.system
        if not isinstance(profile, Profile):
            raise UserError(
                f"a profile comes from enroll() or load_profile(), and this is of type {type(profile).__name__};"
                " the rate of an array is given as sample_rate="
            )
        if profile.model != self.fingerprint:
            raise UserError(f"the profile was made for another model than {self.path}; enroll the speaker again")
        return self._system_for_profiles()


def embed_sides(system: System, audio: Audio, one_side: bool) -> dict[int | None, Embedding]:
    """All of its speech: by channel (from 1) if the channels carry different speakers, and else under None."""
    sums: dict[int, Embedding] = {}
    for window in detected_speech(audio, one_side=one_side):
        embedding = system.embed(window.signal)
        sums[window.side] = sums[window.side] + embedding if window.side in sums else embedding
    if len(sums) == 1:
        return {None: next(iter(sums.values()))}
    return {side + 1: sums[side] for side in sorted(sums)}
