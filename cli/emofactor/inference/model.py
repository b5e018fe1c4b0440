"""A saved model: its systems, on new recordings."""

import numbers
import os
from collections.abc import Hashable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from emofactor.data.audio import Audio
from emofactor.data.neutral import neutral_class
from emofactor.data.selection import audio_number
from emofactor.data.utterance import DIMENSIONS, Utterance
from emofactor.inference import batch
from emofactor.inference.deciding import Decider, Prediction
from emofactor.inference.embedding import ChannelsError, NoSpeechError, embed_whole
from emofactor.inference.profile import Profile
from emofactor.inference.recording import Recording, listed, opened
from emofactor.inference.repeats import Repeats
from emofactor.inference.scoring import Scorer, Side, emotion_factors_part
from emofactor.inference.speaker_embedding import ENCODER, encoder_part, speaker_embedding
from emofactor.inference.stream import Stream
from emofactor.inference.timeline import Segment, timeline_of
from emofactor.models.factors import Enrolment
from emofactor.models.speaker_norm import ENROLMENT_RECORDINGS
from emofactor.speech import segmentation
from emofactor.store import archive
from emofactor.system.stored import read_model
from emofactor.system.system import System
from emofactor.util.arrays import Array
from emofactor.util.cores import CORES
from emofactor.util.errors import UserError, raise_all
from emofactor.util.resources import model_file

__all__ = ["ChannelsError", "Model", "NoSpeechError", "Prediction", "Profile", "Segment", "Stream"]

# The fingerprints of `general` in earlier releases. Their profiles hold the same encoder's vector, and stay valid.
EARLIER_GENERAL = ("2eabbce8b08486629ddc",)


class Model:
    def __init__(self, path: str | os.PathLike[str], threads: int | None = None) -> None:
        if threads is not None and (not isinstance(threads, numbers.Integral) or threads < 1):
            raise UserError(f"threads is a whole number from 1, not {threads!r}")
        self.threads = int(threads or CORES)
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
        self._for_profiles = systems.get("enrolled") or (self.system if self.system.enrols_by_factors else None)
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
            (side,) = self.sides_of(audio, profile, one_side=True)
        decider = self.decider(profile)
        return decider.prediction(side, decider.of_side(side))

    def predict_many(
        self,
        recordings: Iterable[Recording],
        speakers: Iterable[Hashable] | None = None,
        adaptive: bool = False,
        *,
        profile: Profile | None = None,
        channel: int | None = None,
        sample_rate: int | None = None,
    ) -> list[Prediction | UserError]:
        """For each recording its prediction, or the error that `predict` would raise.

        `adaptive` estimates source and speaker factors from all of them. `speakers` then names each one's speaker, or
        has None where that is not known.
        """
        recordings = listed(recordings, "predict_many")
        names = batch.speaker_names(speakers, len(recordings))
        if adaptive and profile:
            raise UserError("give adaptive or a profile, not both: each finds the speaker's factor in its own way")
        if adaptive:
            self.require_factors("adaptive")
        if profile:
            batch.require_one_speaker(names)
        decider = self.decider(profile)
        self.fetch()
        reading = batch.Reading(sample_rate, channel)
        scoring = batch.score_each(self, recordings, self.threads, profile, reading=reading, one_side=True)
        with threadpool_limits(1), closing(scoring):
            results = [
                replace(result, utterance=result.utterance._replace(speaker=name or result.utterance.speaker))
                for result, name in zip(scoring, names, strict=True)
            ]
            return [
                result.error or decider.prediction(result.sides[0], probabilities[0])
                for result, probabilities in zip(results, batch.decide(decider, results, adaptive), strict=True)
            ]

    def embed(
        self, recordings: Iterable[Recording], *, channel: int | None = None, sample_rate: int | None = None
    ) -> Array:
        """(recording, value): the vectors that the model classifies. Raises the first recording's error, if any."""
        recordings = listed(recordings, "embed")
        if not recordings:
            raise UserError("there are no recordings to embed")
        self.fetch()

        def vector(audio: Audio) -> Array:
            return np.hstack(self.system.vectors(embed_whole(self.system, audio)))

        rows = []
        vectors = batch.map_audio(vector, recordings, self.threads, batch.Reading(sample_rate, channel))
        with threadpool_limits(1), closing(vectors):
            for number, found in enumerate(vectors):
                if isinstance(found, UserError):
                    raise type(found)(f"recordings[{number}]: {found}")
                rows.append(found)
        return np.concatenate(rows, dtype=np.float32)

    def predict_channels(
        self, recording: Recording, profile: Profile | None = None, *, sample_rate: int | None = None
    ) -> dict[int | None, Prediction]:
        """By channel (from 1) if the channels carry different speakers; else the one prediction, under None."""
        with opened(recording, sample_rate) as audio:
            sides = self.sides_of(audio, profile)
        decider = self.decider(profile)
        return {side.channel: decider.prediction(side, decider.of_side(side)) for side in sides}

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
            sides = self.sides_of(audio, profile, timeline=True)
        decider = self.decider(profile)
        return timeline_of(decider, sides, list(map(decider.of_side, sides)))

    def stream(self, profile: Profile | None = None, channel: int | None = None, *, sample_rate: int) -> Stream:
        """The timeline of live audio: `feed` it samples as they arrive, and `close` it at the end."""
        scorer = self._scorer(profile)
        self.fetch(timeline=True)
        return Stream(scorer, self.decider(profile), sample_rate, channel)

    def enroll(
        self, recordings: Iterable[Recording], channel: int | None = None, *, sample_rate: int | None = None
    ) -> Profile:
        """A profile from one speaker's neutral recordings."""
        recordings = listed(recordings, "enroll")
        system = self._system_for_profiles()
        self.fetch()  # or every recording would report that a network is missing
        embeddings = []
        problems = []
        repeats = Repeats()
        for recording in recordings:
            try:
                with opened(recording, sample_rate, channel) as audio:
                    self._require_neutral(audio.utterance)
                    embedding = embed_whole(system, audio)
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

    def fetch(self, timeline: bool = False) -> None:
        """Download the networks that it needs, if they are missing."""
        segmentation.fetch()
        for front_end in [part.front_end for part in self.system.parts] + ([ENCODER] if timeline else []):
            front_end.fetch()

    def sides_of(
        self, audio: Audio, profile: Profile | None = None, timeline: bool = False, one_side: bool = False
    ) -> list[Side]:
        one_side = one_side or profile is not None  # a profile is one speaker's
        sides = self._scorer(profile).sides(audio, timeline, one_side)
        if timeline and not any(side.timeline_rows for side in sides):
            raise NoSpeechError(
                f"{audio.utterance.where}: each segment of speech in it is too short, or overlaps another"
            )
        return sides

    def decider(self, profile: Profile | None = None) -> Decider:
        system = self._system(profile)
        enrolment = None
        if profile and system is self.system:
            scores = system.score([np.asarray(mean)[None] for mean in profile.enrolment])
            enrolment = Enrolment(system.scale * scores.raw[0], profile.recordings or ENROLMENT_RECORDINGS)
        axes = self._axes(system)
        return Decider(system, self.emotions, self.dimensions, enrolment, is_enrolled=profile is not None, axes=axes)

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

    def require_factors(self, purpose: str) -> None:
        self.require_emotions(purpose)
        if not self.system.factors:
            raise UserError(f"{self.path} is a two-level model; {purpose} needs general, or a light or encoder model")

    def owns(self, profile: Profile) -> bool:
        is_general = self.path == model_file("general", packaged=True)
        return profile.model == self.fingerprint or (is_general and profile.model in EARLIER_GENERAL)

    def _scorer(self, profile: Profile | None) -> Scorer:
        system = self._system(profile)
        return Scorer(system, self.rater, profile.enrolment if profile and system is not self.system else None)

    def _axes(self, system: System) -> list[str]:
        """The emotion of each emotion factor: the classes before any `adapt`, less the one that is the origin."""
        part = emotion_factors_part(system)
        fitted = None if part is None else system.parts[part].fitted
        if not fitted:
            return []
        classes = sorted(system.classifier.classes)
        choices = classes, [name for name in classes if name != neutral_class(classes, self.neutral)]
        return next((axes for axes in choices if len(axes) == fitted.subspaces["emotion_matrix"].rank), [])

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
        if not self.owns(profile):
            raise UserError(f"the profile was made for another model than {self.path}; enroll the speaker again")
        return self._system_for_profiles()
