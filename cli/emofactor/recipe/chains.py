"""A system's chain of jobs, from the features of a training set to the scores of a test set, and where each writes."""

from collections.abc import Callable
from functools import cache
from itertools import cycle
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from emofactor.data.selection import Selection, dealt_condition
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

FLOAT_BYTES, MAX_NAME = 4, 100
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


class Chains:
    def __init__(self, config: Config, corpora: dict[str, Corpus], graph: Graph, seed: int, neutral: str) -> None:
        self.config, self.corpora, self.graph, self.seed, self.neutral = config, corpora, graph, seed, neutral
        self.data, self.settings = graph.folder / f"all{manifest.SUFFIX}", graph.folder / "settings.yaml"
        self._known_parts: dict[tuple, Path] = {}
        for name in ("_whole", "_sources", "_shards", "_shared", "features", "background", "model", "vectors"):
            setattr(self, name, cache(getattr(self, name)))

    def _whole(self, corpus: str, condition: str) -> Selection:
        if is_background(corpus) and condition != CLEAN:  # only some of its recordings are needed so
            return self._degraded_speech(corpus).where(lambda u: u.condition == condition)
        return self.corpora[corpus].utterances.under(condition)

    def _degraded_speech(self, corpus: str) -> Selection:
        turns = zip(self.corpora[corpus].utterances, cycle(self.config.background.degraded))
        return Selection(u.under(condition) for u, condition in turns)

    def _sources(self, utterances: Selection) -> list[tuple[str, str]]:
        return list(dict.fromkeys(map(attrgetter("corpus", "condition"), utterances)))

    def _joined(
        self, folder: Path, utterances: Selection, archives_of: Callable[[str, str], list[Path]], variant: str = ""
    ) -> Path:
        """The archives of each corpus and condition among the utterances."""
        sources = self._sources(utterances)
        if (key := (folder, variant, *sources)) in self._known_parts:  # every fold asks
            return self._known_parts[key]
        name = ".".join("+".join(dict.fromkeys(names)) for names in zip(*sources, strict=True))
        name = name if len(name) < MAX_NAME else f"{name[:MAX_NAME]}-{fingerprint(sources)[:6]}"
        archives = [path for source in sources for path in archives_of(*source)]
        return self._known_parts.setdefault(key, self.graph.joined(folder / f"{name}{variant}{PARTS_SUFFIX}", archives))

    def _is_dealt(self, utterance: Utterance) -> bool:
        """Whether it is the copy that a system with `one_copy` trains on."""
        conditions = self.config.augmentation
        return len(conditions) > 1 and dealt_condition(utterance, conditions) == utterance.condition

    def _shards(self, name: str, corpus: str, condition: str, dealt: bool) -> list[Path]:
        """Of the whole corpus, so that every task shares them; or of its recordings that were dealt this condition."""
        front_end, folder, shards = self.config.features[name], self.graph.folder / "features" / name, []
        options: Any = {"features": name, "config": self.settings, "seed": None if condition == CLEAN else self.seed}
        for number, whole in enumerate(self._whole(corpus, condition).shards, 1):
            if not (shard := whole.where(self._is_dealt) if dealt else whole):
                continue
            output = folder / corpus / (condition + ONCE * dealt) / f"{number}.h5"
            rows = FRAMES_PER_SECOND * sum(shard.seconds) if front_end.framed else len(shard)
            listed, cost = Listed(output.with_suffix(".list"), shard), Cost(FLOAT_BYTES * rows * front_end.width())
            shards.append(
                self.graph.add("extract-features", [], output, cost, **options, utterances=listed, data=self.data)
            )
        return shards

    def features(self, name: str, utterances: Selection) -> Path:
        copies = [u for u in utterances if u.condition != CLEAN]
        dealt = 0 < len(copies) < len(utterances) and all(map(self._is_dealt, copies))

        def archives_of(corpus: str, condition: str) -> list[Path]:
            return self._shards(name, corpus, condition, dealt and condition != CLEAN)

        return self._joined(self.graph.folder / "features" / name, utterances, archives_of, ONCE * dealt)

    def _ubm(self, folder: Path, features: str, train: Listed, settings: UbmSettings) -> Path:
        inputs, cost = [self.features(features, train.utterances)], Cost(seconds=sum(train.utterances.seconds))
        return self.graph.add(
            "train-ubm", inputs, folder / "ubm.h5", cost, **dict(settings), seed=self.seed, utterances=train
        )

    def _stats(self, output: Path, ubm: Path, mixtures: int, features: str, which: Listed | Selection) -> Path:
        listed, utterances = (which, which.utterances) if isinstance(which, Listed) else (None, which)
        size = FLOAT_BYTES * len(utterances) * mixtures * self.config.features[features].width()
        inputs = [ubm, self.features(features, utterances)]
        return self.graph.add(
            "accumulate-stats", inputs, output, Cost(size, sum(utterances.seconds)), utterances=listed
        )

    def background(self, name: str) -> tuple[Path, Path]:
        """The UBM and the eigenvoices. The name is that of the speech, and may end in `.degraded`."""
        corpus, degraded = self.corpora[name.removesuffix(DEGRADED)], name.endswith(DEGRADED)
        if corpus.model:
            return (Path(corpus.degraded_model if degraded else corpus.model),) * 2
        settings, folder = self.config.background, self.graph.folder / name
        speech = Listed(folder / "train.list", self._degraded_speech(corpus.name) if degraded else corpus.utterances)
        ubm = self._ubm(folder, settings.features, speech, settings.ubm)
        inputs = [ubm, self._stats(folder / "stats.h5", ubm, settings.ubm.mixtures, settings.features, speech)]
        options: Any = dict(settings.eigenvoices) | {"seed": self.seed, "utterances": speech, "data": self.data}
        cost = Cost(3e6, sum(speech.utterances.seconds))
        return ubm, self.graph.add("train-eigenvoices", inputs, folder / "eigenvoices.h5", cost, **options)

    def _shared(self, background: str, representation: str, utterances: Selection) -> Path:
        """Statistics, or a representation's vectors, under the background's UBM. No fold changes them."""
        settings, ubm, folder = self.config.background, self.background(background)[0], self.graph.folder / background

        def archives_of(corpus: str, condition: str) -> list[Path]:
            name, whole = f"{corpus}.{condition}.h5", self._whole(corpus, condition)
            stats = self._stats(folder / "stats" / name, ubm, settings.ubm.mixtures, settings.features, whole)
            if not representation:
                return [stats]
            output, options = (
                folder / representation / name,
                {"representation": representation, "config": self.settings},
            )
            return [self.graph.add("extract-factors", [ubm, stats], output, self.graph.costs[stats], **options)]

        return self._joined(folder / (representation or "stats"), utterances, archives_of)

    def _own_stats(self, name: str, training: Training, listed: Listed) -> tuple[Path, Path]:
        """The training set's own UBM, and statistics under it."""
        entry: Any = self.config.representations[name]
        folder = training.folder / f"{name}{training.variant}"
        ubm = self._ubm(folder, entry.features, training.listed, entry.ubm)
        output = folder / f"{_prefix(training, listed)}stats.h5"
        return ubm, self._stats(output, ubm, entry.ubm.mixtures, entry.features, listed)

    def model(self, name: str, training: Training) -> Path | None:
        """The archive that holds what a representation learns."""
        entry: Any = self.config.representations[name]
        folder, train = training.folder / f"{name}{training.variant}", training.utterances
        cost = Cost(1e7, sum(train.seconds))
        if not entry.learns:
            return None
        if not entry.on_background:
            options = dict(entry.total_variability) | {"seed": self.seed}
            return self.graph.add(
                "train-tv", self._own_stats(name, training, training.listed), folder / "tv.h5", cost, **options
            )
        if not entry.by_speaker:
            return self.background(training.background)[0]
        # A UBM of clean speech puts a telephone's frames into the wrong Gaussians, and a few factors cannot undo that.
        corpus = self.corpora[training.background]
        degraded = training.variant.endswith(DEGRADED) and (corpus.degraded_model or not corpus.model)
        background = corpus.name + DEGRADED * bool(degraded and self.config.background.degraded)
        features = self.features(self.config.background.features, train)
        inputs = [self.background(background)[1], self._shared(background, "", train), features]
        options = {"representation": name, "neutral": self.neutral, "config": self.settings}
        options |= {"utterances": training.listed, "data": self.data}
        return self.graph.add("train-emotion-space", inputs, folder / "space.h5", cost._replace(size=1e6), **options)

    def _speaker_options(self, norm: str) -> Any:
        return {} if norm == "none" else {"neutral": self.neutral if norm == "enrolled" else None, "data": self.data}

    def vectors(self, name: str, training: Training, listed: Listed, norm: str = "none", unit: str = "") -> Path:
        entry, model, utterances = self.config.representations[name], self.model(name, training), listed.utterances
        if not model:
            return self.features(entry.features, utterances)
        if entry.on_background and not entry.by_speaker:
            return self._shared(training.background, name, utterances)
        options: Any = {"representation": name, "config": self.settings}
        if entry.by_speaker:  # its UBM is shifted, so it aligns the frames again
            source, suffix = self.features(self.config.features_of(entry), utterances), f".{norm}"
            options |= {"speaker_norm": norm, "unit": unit, "utterances": listed} | self._speaker_options(norm)
        else:
            source, suffix = self._own_stats(name, training, listed)[1], ""
        output = model.with_name(f"{_prefix(training, listed)}vectors{suffix}.h5")
        cost = Cost(1e3 * len(utterances), sum(utterances.seconds))
        return self.graph.add("extract-factors", [model, source], output, cost, **options)

    def backend(self, system: str, norm: str, training: Training, target: str, calibrated: bool) -> Path:
        whole = training.within or training
        inputs = [self.vectors(name, whole, whole.listed, norm) for name in self.config.systems[system].vectors]
        options: Any = {"system": system, "speaker_norm": norm, "target": target, "neutral": self.neutral}
        options |= {
            "familiarity": calibrated,
            "seed": self.seed,
            "config": self.settings,
            "utterances": training.listed,
            "within": training.within and whole.listed,
            "data": self.data,
        }
        output = training.folder / f"{system}.{DIMENSIONS if target == DIMENSIONS else norm}" / "backend.h5"
        return self.graph.add("train-backend", inputs, output, Cost(5e5), **options)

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
        entry, backend = self.config.systems[system], self.backend(system, norm, training, target, calibrated)
        inputs = [backend, *(self.vectors(name, training, test, norm, unit) for name in entry.vectors)]
        options = self._speaker_options(norm if entry.speaker_scaling else "none")
        return self.graph.add("score", inputs, backend.with_name("scores.h5"), Cost(2e4), utterances=test, **options)


def _prefix(training: Training, listed: Listed) -> str:
    """Nothing for the training set; `test-` for test.list."""
    return "" if listed == training.listed else listed.path.name.partition(".")[0] + "-"
