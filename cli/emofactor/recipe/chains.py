"""A system's chain of jobs, from the features of a training set to the scores of a test set, and where each writes."""

from collections.abc import Callable
from functools import cache
from itertools import cycle
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from emofactor.data.selection import Selection, assigned_condition
from emofactor.data.utterance import CLEAN, DIMENSIONS, Utterance
from emofactor.recipe.corpora import DEGRADED, Corpus
from emofactor.recipe.experiment import is_background
from emofactor.recipe.graph import Graph, Listed
from emofactor.representations import UbmSettings
from emofactor.run.runnable import Cost
from emofactor.stages import manifest
from emofactor.store.rows import FRAMES_PER_SECOND, PARTS_SUFFIX
from emofactor.system.settings import Config
from emofactor.util.fingerprint import fingerprint

FLOAT_BYTES = 4
MAX_NAME = 100  # characters of a file name that lists corpora and conditions
ONCE = ".once"  # in the names of what has one degraded copy of each recording


class Training(NamedTuple):
    """What a fitted job may learn from."""

    folder: Path  # of its fold
    variant: str  # tells it from the fold's other training sets, as in `.degraded`
    utterances: Selection
    background: str  # the name of its data directory
    within: "Training | None" = None  # of a calibration fold: the training set whose Gram matrix it shares

    @property
    def listed(self) -> Listed:
        return Listed(self.folder / f"train{self.variant}.list", self.utterances)


class Background(NamedTuple):
    """The archives of a background model. A ready-made one has both in one file."""

    ubm: Path
    eigenvoices: Path


class OwnStats(NamedTuple):
    """A training set's own UBM, and statistics under it."""

    ubm: Path
    stats: Path


class Chains:
    """A method adds the jobs that make an archive to the graph, and returns the archive's path."""

    def __init__(self, config: Config, corpora: dict[str, Corpus], graph: Graph, seed: int, neutral: str) -> None:
        self.config = config
        self.corpora = corpora
        self.graph = graph
        self.seed = seed
        self.neutral = neutral
        self.data = graph.folder / f"all{manifest.SUFFIX}"
        self.settings = graph.folder / "settings.yaml"

        # Every fold and system asks for the same jobs, so these remember their answers for as long as the plan lives.
        self._known_parts: dict[tuple, Path] = {}
        self._whole = cache(self._whole)  # type: ignore[method-assign]
        self._sources = cache(self._sources)  # type: ignore[method-assign]
        self._shards = cache(self._shards)  # type: ignore[method-assign]
        self._shared = cache(self._shared)  # type: ignore[method-assign]
        self.features = cache(self.features)  # type: ignore[method-assign]
        self.background = cache(self.background)  # type: ignore[method-assign]
        self.model = cache(self.model)  # type: ignore[method-assign]
        self.vectors = cache(self.vectors)  # type: ignore[method-assign]

    def _whole(self, corpus: str, condition: str) -> Selection:
        if is_background(corpus) and condition != CLEAN:  # each of its utterances is degraded in one way only
            return self._degraded_speech(corpus).where(lambda u: u.condition == condition)
        return self.corpora[corpus].utterances.under(condition)

    def _degraded_speech(self, corpus: str) -> Selection:
        """The utterances of a background take the conditions in turn."""
        conditions = cycle(self.config.background.degraded)
        return Selection(
            u.under(condition) for u, condition in zip(self.corpora[corpus].utterances, conditions, strict=False)
        )

    def _sources(self, utterances: Selection) -> list[tuple[str, str]]:
        """Each (corpus, condition) that occurs, in order."""
        return list(dict.fromkeys(map(attrgetter("corpus", "condition"), utterances)))

    def _joined(
        self, folder: Path, utterances: Selection, archives_of: Callable[[str, str], list[Path]], variant: str = ""
    ) -> Path:
        """The archives of each corpus and condition among the utterances."""
        sources = self._sources(utterances)
        key = (folder, variant, *sources)
        if key in self._known_parts:
            return self._known_parts[key]
        # The corpora, then the conditions, as in `emodb+ravdess.clean+phone`.
        name = ".".join("+".join(dict.fromkeys(names)) for names in zip(*sources, strict=True))
        if len(name) >= MAX_NAME:
            name = f"{name[:MAX_NAME]}-{fingerprint(sources)[:6]}"
        archives = [path for corpus, condition in sources for path in archives_of(corpus, condition)]
        joined = self.graph.joined(folder / f"{name}{variant}{PARTS_SUFFIX}", archives)
        self._known_parts[key] = joined
        return joined

    def _shards(self, name: str, corpus: str, condition: str, one_of: tuple[str, ...]) -> list[Path]:
        """Features of the whole corpus, which every task shares; or of those assigned this one of the conditions."""
        front_end = self.config.features[name]
        subfolder = condition + ONCE if one_of else condition
        folder = self.graph.folder / "features" / name / corpus / subfolder
        options: Any = {"features": name, "config": self.settings, "seed": None if condition == CLEAN else self.seed}
        archives = []
        for number, whole in enumerate(self._whole(corpus, condition).shards, 1):
            shard = whole.where(lambda u: _is_assigned(u, one_of)) if one_of else whole
            if not shard:
                continue
            output = folder / f"{number}.h5"
            listed = Listed(output.with_suffix(".list"), shard)
            rows = FRAMES_PER_SECOND * sum(shard.seconds) if front_end.framed else len(shard)
            cost = Cost(size=FLOAT_BYTES * rows * front_end.width())
            self.graph.add("extract-features", [], output, cost, **options, utterances=listed, data=self.data)
            archives.append(output)
        return archives

    def features(self, name: str, utterances: Selection, augmentation: tuple[str, ...] | None = None) -> Path:
        conditions = self.config.augmentation if augmentation is None else augmentation
        copies = [u for u in utterances if u.condition in conditions]
        # A training set with one copy of each utterance does not need the other copies extracted.
        one_copy = 0 < len(copies) < len(utterances) and all(_is_assigned(u, conditions) for u in copies)

        def archives_of(corpus: str, condition: str) -> list[Path]:
            return self._shards(name, corpus, condition, conditions if one_copy and condition in conditions else ())

        variant = ONCE if one_copy else ""
        return self._joined(self.graph.folder / "features" / name, utterances, archives_of, variant)

    def _ubm(self, folder: Path, features: str, train: Listed, settings: UbmSettings) -> Path:
        inputs = [self.features(features, train.utterances)]
        cost = Cost(seconds=sum(train.utterances.seconds))
        return self.graph.add(
            "train-ubm", inputs, folder / "ubm.h5", cost, **dict(settings), seed=self.seed, utterances=train
        )

    def _stats(self, output: Path, ubm: Path, mixtures: int, features: str, which: Listed | Selection) -> Path:
        """Given a Selection, the job has no list, and takes all that the features hold."""
        listed = which if isinstance(which, Listed) else None
        utterances = which.utterances if isinstance(which, Listed) else which
        size = FLOAT_BYTES * len(utterances) * mixtures * self.config.features[features].width()
        cost = Cost(size=size, seconds=sum(utterances.seconds))
        inputs = [ubm, self.features(features, utterances)]
        return self.graph.add("accumulate-stats", inputs, output, cost, utterances=listed)

    def background(self, name: str) -> Background:
        """The name is that of the speech, and may end in `.degraded`."""
        corpus = self.corpora[name.removesuffix(DEGRADED)]
        degraded = name.endswith(DEGRADED)
        if corpus.model:
            ready_made = Path(corpus.degraded_model if degraded else corpus.model)
            return Background(ubm=ready_made, eigenvoices=ready_made)

        settings = self.config.background
        folder = self.graph.folder / name
        speech = Listed(folder / "train.list", self._degraded_speech(corpus.name) if degraded else corpus.utterances)
        ubm = self._ubm(folder, settings.features, speech, settings.ubm)
        stats = self._stats(folder / "stats.h5", ubm, settings.ubm.mixtures, settings.features, speech)
        options: Any = dict(settings.eigenvoices) | {"seed": self.seed, "utterances": speech, "data": self.data}
        cost = Cost(size=3e6, seconds=sum(speech.utterances.seconds))
        eigenvoices = self.graph.add("train-eigenvoices", [ubm, stats], folder / "eigenvoices.h5", cost, **options)
        return Background(ubm=ubm, eigenvoices=eigenvoices)

    def _shared(self, background: str, representation: str, utterances: Selection) -> Path:
        """Statistics, or a representation's vectors, under the background's UBM. No fold changes them."""
        settings = self.config.background
        ubm = self.background(background).ubm
        folder = self.graph.folder / background

        def archives_of(corpus: str, condition: str) -> list[Path]:
            name = f"{corpus}.{condition}.h5"
            whole = self._whole(corpus, condition)
            stats = self._stats(folder / "stats" / name, ubm, settings.ubm.mixtures, settings.features, whole)
            if not representation:
                return [stats]
            output = folder / representation / name
            options = {"representation": representation, "config": self.settings}
            return [self.graph.add("extract-factors", [ubm, stats], output, self.graph.costs[stats], **options)]

        return self._joined(folder / (representation or "stats"), utterances, archives_of)

    def _own_stats(self, name: str, training: Training, listed: Listed) -> OwnStats:
        entry: Any = self.config.representations[name]
        folder = training.folder / f"{name}{training.variant}"
        ubm = self._ubm(folder, entry.features, training.listed, entry.ubm)
        output = folder / f"{_prefix(training, listed)}stats.h5"
        stats = self._stats(output, ubm, entry.ubm.mixtures, entry.features, listed)
        return OwnStats(ubm=ubm, stats=stats)

    def model(self, name: str, training: Training) -> Path | None:
        """The archive that holds what a representation learns."""
        entry = self.config.representations[name]
        if not entry.learns:
            return None
        if not entry.on_background:
            return self._total_variability(name, training)
        if not entry.by_speaker:
            return self.background(training.background).ubm
        return self._emotion_space(name, training)

    def _total_variability(self, name: str, training: Training) -> Path:
        entry: Any = self.config.representations[name]
        own = self._own_stats(name, training, training.listed)
        output = training.folder / f"{name}{training.variant}" / "tv.h5"
        cost = Cost(size=1e7, seconds=sum(training.utterances.seconds))
        options = dict(entry.total_variability) | {"seed": self.seed}
        return self.graph.add("train-tv", [own.ubm, own.stats], output, cost, **options)

    def _emotion_space(self, name: str, training: Training) -> Path:
        corpus = self.corpora[training.background]
        background = corpus.name
        # A UBM of clean speech puts a telephone's frames into the wrong Gaussians, and a few factors cannot undo that.
        can_be_degraded = self.config.background.degraded and (corpus.degraded_model or not corpus.model)
        if training.variant.endswith(DEGRADED) and can_be_degraded:
            background += DEGRADED

        features = self.features(self.config.background.features, training.utterances)
        eigenvoices = self.background(background).eigenvoices
        stats = self._shared(background, "", training.utterances)
        output = training.folder / f"{name}{training.variant}" / "space.h5"
        cost = Cost(size=1e6, seconds=sum(training.utterances.seconds))
        options: Any = {
            "representation": name,
            "neutral": self.neutral,
            "config": self.settings,
            "utterances": training.listed,
            "data": self.data,
        }
        return self.graph.add("train-emotion-space", [eigenvoices, stats, features], output, cost, **options)

    def _speaker_options(self, norm: str) -> Any:
        if norm == "none":
            return {}
        return {"neutral": self.neutral if norm == "enrolled" else None, "data": self.data}

    def vectors(self, name: str, training: Training, listed: Listed, norm: str = "none", unit: str = "") -> Path:
        entry = self.config.representations[name]
        model = self.model(name, training)
        utterances = listed.utterances
        if not model:
            return self.features(entry.features, utterances)
        if entry.on_background and not entry.by_speaker:
            return self._shared(training.background, name, utterances)
        options: Any = {"representation": name, "config": self.settings}
        if entry.by_speaker:  # its UBM is shifted, so it aligns the frames again
            source = self.features(self.config.features_of(entry), utterances)
            suffix = f".{norm}"
            options |= {"speaker_norm": norm, "unit": unit, "utterances": listed} | self._speaker_options(norm)
        else:
            source = self._own_stats(name, training, listed).stats
            suffix = ""
        output = model.with_name(f"{_prefix(training, listed)}vectors{suffix}.h5")
        cost = Cost(size=1e3 * len(utterances), seconds=sum(utterances.seconds))
        return self.graph.add("extract-factors", [model, source], output, cost, **options)

    def backend(self, system: str, norm: str, training: Training, target: str, calibrated: bool) -> Path:
        whole = training.within or training
        inputs = [self.vectors(name, whole, whole.listed, norm) for name in self.config.systems[system].vectors]
        options: Any = {
            "system": system,
            "speaker_norm": norm,
            "target": target,
            "neutral": self.neutral,
            "familiarity": calibrated,
            "seed": self.seed,
            "config": self.settings,
            "utterances": training.listed,
            "within": training.within and whole.listed,
            "data": self.data,
        }
        output = training.folder / f"{system}.{DIMENSIONS if target == DIMENSIONS else norm}" / "backend.h5"
        return self.graph.add("train-backend", inputs, output, Cost(size=5e5), **options)

    def scores(
        self,
        system: str,
        norm: str,
        training: Training,
        test: Listed,
        target: str,
        unit: str = "",
        calibrated: bool = False,
    ) -> Path:
        entry = self.config.systems[system]
        backend = self.backend(system, norm, training, target, calibrated)
        inputs = [backend, *(self.vectors(name, training, test, norm, unit) for name in entry.vectors)]
        options = self._speaker_options(norm if entry.speaker_scaling else "none")
        output = backend.with_name(_scores_name(test))
        return self.graph.add("score", inputs, output, Cost(size=2e4), utterances=test, **options)

    def without_factors(self, system: str, norm: str, scores: Path, calibration: Path, test: Listed) -> Path:
        """The scores of `adaptive` or `enrolled`, from those of `none`."""
        output = scores.parent.with_name(f"{system}.{norm}") / scores.name
        options: Any = {"speaker_norm": norm, "neutral": self.neutral, "utterances": test, "data": self.data}
        return self.graph.add("apply-factors", [calibration, scores], output, Cost(size=2e4), **options)


def _is_assigned(utterance: Utterance, conditions: tuple[str, ...]) -> bool:
    """Whether it is the one copy of its utterance that training takes."""
    return len(conditions) > 1 and assigned_condition(utterance, conditions) == utterance.condition


def _scores_name(test: Listed) -> str:
    """`scores.h5` for test.list, and `batch2-scores.h5` for batch2.list."""
    name = test.path.name.partition(".")[0]
    return "scores.h5" if name == "test" else f"{name}-scores.h5"


def _prefix(training: Training, listed: Listed) -> str:
    """Nothing for the training set; `test-` for test.list."""
    return "" if listed == training.listed else listed.path.name.partition(".")[0] + "-"
