"""A system's chain of jobs, from the features of a training set to the scores of a test set."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from emofactor.arrays import Settings
from emofactor.corpora.utterance import CLEAN
from emofactor.errors import UserError
from emofactor.evaluation import context
from emofactor.pipeline import jobs
from emofactor.pipeline.data import Corpus
from emofactor.pipeline.experiment import Experiment
from emofactor.pipeline.jobs import Graph, Rows, Stored
from emofactor.pipeline.selection import Selection
from emofactor.store.fingerprint import file_digest, fingerprint

FLOAT_BYTES, FRAMES_PER_SECOND = 4, 100
WIDEST_VECTOR = {"functionals": 1_400, "smile": 988, "encoder": 30_000, "embeddings": 4_096}  # for the disk estimate


class Training(NamedTuple):
    """What a fitted step may learn from."""

    utterances: Selection
    background: str  # the name of its data directory


def frame_width(settings: Settings) -> int:
    return settings["cepstra"] + bool(settings["energy_seconds"]) + settings["delta_cepstra"] * settings["delta_blocks"]


class Chains:
    def __init__(self, experiment: Experiment, corpora: dict[str, Corpus], graph: Graph) -> None:
        self.experiment, self.settings, self.corpora, self.graph = experiment, experiment.settings, corpora, graph
        self.neutral = self.settings["labels"]["neutral"]
        for name in (
            "features",
            "_feature_places",
            "_whole",
            "_ubm",
            "_stats",
            "_shared_places",
            "_shared",
            "background",
            "fitted",
            "vectors",
        ):
            setattr(self, name, cache(getattr(self, name)))

    def _title(self, utterances: Selection) -> str:
        first = utterances.utterances[0]
        return f"{len(utterances)} recordings from {first.corpus}/{first.id}"

    def _whole(self, corpus: str, condition: str) -> Selection:
        return self.corpora[corpus].utterances.under(condition)

    def _feature_places(self, name: str, corpus: str, condition: str) -> tuple[str, dict[str, tuple[Stored, int]]]:
        """Shards of the whole corpus, so that every task shares them; and a key of how they are made."""
        settings, whole = self.settings["features"][name], self._whole(corpus, condition)
        places: dict[str, tuple[Stored, int]] = {}
        step, inputs = jobs.FEATURES, {"seed": 0 if condition == CLEAN else self.experiment.seed}
        if imported := settings["type"] == "embeddings":
            from emofactor.features.embeddings import rows_of

            ids, others = (
                whole.column("id"),
                {u.id for c in self.corpora.values() if c.name != corpus for u in c.utterances},
            )
            rows = dict(zip(ids, rows_of(Path(settings["path"]), corpus, ids, others), strict=True))
            step, inputs, settings = jobs.EMBEDDINGS, {}, settings | {"digest": file_digest(Path(settings["path"]))}
        for shard in whole.shards:
            values = WIDEST_VECTOR.get(settings["type"], 0) * len(shard) or frame_width(
                settings
            ) * FRAMES_PER_SECOND * sum(shard.seconds)
            own: Settings = {"rows": [rows[u.id] for u in shard]} if imported else {}
            description = f"{name} features, {condition}, of {self._title(shard)}"
            stored = self.graph.add(
                step, description, FLOAT_BYTES * values, shard=shard, settings=settings, **inputs, **own
            )
            places |= {u.id: (stored, row) for row, u in enumerate(shard)}
        return fingerprint(step, settings, inputs), places

    def features(self, name: str, utterances: Selection) -> Rows:
        sources = {
            key: self._feature_places(name, *key) for key in dict.fromkeys((u.corpus, u.condition) for u in utterances)
        }
        places = [sources[u.corpus, u.condition][1][u.id] for u in utterances]
        return Rows(fingerprint([key for key, _ in sources.values()], utterances), places, utterances.seconds)

    def _ubm(self, features: str, utterances: Selection, representation: str = "") -> Stored:
        settings = (
            self.settings["representations"][representation] if representation else self.settings["background"]
        )["ubm"]
        inputs = {"frames": self.features(features, utterances), "settings": settings, "seed": self.experiment.seed}
        size = 2 * 16 * settings["mixtures"] * frame_width(self.settings["features"][features])
        return self.graph.add(
            jobs.UBM, f"UBM on {features} of {self._title(utterances)}", size, sum(utterances.seconds), **inputs
        )

    def _supervector_size(self, representation: str) -> int:
        entry = self.settings["representations"].get(representation, {})
        entry = entry if "ubm" in entry else self.settings["background"]
        return entry["ubm"]["mixtures"] * (1 + frame_width(self.settings["features"][entry["features"]]))

    def _stats(self, ubm: Stored, features: str, utterances: Selection, representation: str = "") -> Rows:
        places = []
        for shard in utterances.shards:
            size = FLOAT_BYTES * len(shard) * self._supervector_size(representation)
            inputs: Settings = {"ubm": ubm, "frames": self.features(features, shard), "ids": shard.column("id")}
            stored = self.graph.add(jobs.STATS, f"statistics of {self._title(shard)}", size, **inputs)
            places += [(stored, row) for row in range(len(shard))]
        return Rows(fingerprint(jobs.STATS, ubm, self.features(features, utterances)), places, utterances.seconds)

    def _factors(self, name: str, fitted: list[Stored], stats: Rows, utterances: Selection) -> Stored:
        entry = self.settings["representations"][name]
        width = entry["total_variability"]["rank"] if entry["type"] == "ivector" else self._supervector_size(name)
        inputs = {"fitted": fitted, "stats": stats, "ids": utterances.column("id"), "settings": entry}
        description = f"{name} of {self._title(utterances)}"
        return self.graph.add(
            jobs.FACTORS, description, FLOAT_BYTES * width * len(utterances), sum(utterances.seconds), **inputs
        )

    def _shared_places(
        self, ubm: Stored, corpus: str, condition: str, supervector: str
    ) -> dict[str, tuple[Stored, int]]:
        places: dict[str, tuple[Stored, int]] = {}
        for shard in self._whole(corpus, condition).shards:
            stats = self._stats(ubm, self.settings["background"]["features"], shard)
            vectors = supervector and self._factors(supervector, [ubm], stats, shard)
            places |= {u.id: (vectors, row) if vectors else stats.places[row] for row, u in enumerate(shard)}
        return places

    def _shared(self, ubm: Stored, utterances: Selection, supervector: str = "") -> Rows:
        """Statistics or supervectors under the background's UBM: no fold changes them, so they are made once."""
        places = [self._shared_places(ubm, u.corpus, u.condition, supervector)[u.id] for u in utterances]
        made_by = [jobs.STATS, supervector and [jobs.FACTORS, self.settings["representations"][supervector]]]
        return Rows(
            fingerprint(made_by, ubm, self.features(self.settings["background"]["features"], utterances)),
            places,
            utterances.seconds,
        )

    def background(self, name: str) -> tuple[Stored, Stored]:
        """The UBM and the eigenvoices."""
        settings, corpus = self.settings["background"], self.corpora[name]
        if corpus.model:
            return (trained := self._trained_background(corpus), trained)
        speech, feature_settings = corpus.utterances, self.settings["features"][settings["features"]]
        ubm = self._ubm(settings["features"], speech)
        eigenvoices = self.graph.add(
            jobs.EIGENVOICES,
            f"eigenvoices of {self._title(speech)}",
            3 * FLOAT_BYTES * self._supervector_size("") * settings["eigenvoices"]["rank"],
            sum(speech.seconds),
            ubm=ubm,
            stats=self._stats(ubm, settings["features"], speech),
            speakers=speech.voices,
            settings=settings["eigenvoices"],
            feature_settings=feature_settings,
            seed=self.experiment.seed,
        )
        return ubm, eigenvoices

    def _trained_background(self, corpus: Corpus) -> Stored:
        from emofactor.store import archive

        wanted = self.settings["background"]
        with archive.opened(Path(corpus.model), jobs.EIGENVOICES.kind) as file:
            header, (mixtures, _, rank) = archive.header_of(file), file["eigenvoices"].shape
        same_features = header.settings["feature_settings"] == self.settings["features"][wanted["features"]]
        if not same_features or (mixtures, rank) != (wanted["ubm"]["mixtures"], wanted["eigenvoices"]["rank"]):
            raise UserError(
                f"{corpus.title} has other features or sizes ({mixtures} Gaussians,"
                f" rank {rank}) than the settings ask for;"
                " use the settings that made it, or give speech to train on with --background"
            )
        return Stored(Path(corpus.model), header.kind, header.fingerprint)

    def fitted(self, name: str, training: Training) -> list[Stored]:
        """The archives that hold a representation's model; later ones override earlier ones."""
        entry, train = self.settings["representations"][name], training.utterances
        features, title, seconds = self.experiment.features_name(entry), self._title(train), sum(train.seconds)
        if entry["type"] == "direct":
            return []
        if entry["type"] == "ivector":
            ubm, settings = self._ubm(features, train, name), entry["total_variability"]
            inputs = {
                "ubm": ubm,
                "stats": self._stats(ubm, features, train, name),
                "settings": settings,
                "seed": self.experiment.seed,
            }
            size = FLOAT_BYTES * self._supervector_size(name) * settings["rank"]
            return [self.graph.add(jobs.TOTAL_VARIABILITY, f"total variability of {title}", size, seconds, **inputs)]
        ubm, eigenvoices = self.background(training.background)
        if entry["type"] == "supervector":
            return [ubm]
        inputs = {
            "background": eigenvoices,
            "stats": self._shared(ubm, train),
            "frames": self.features(features, train),
        }
        inputs |= {
            "speakers": train.voices,
            "emotions": train.column("emotion"),
            "neutral": self.neutral,
            "settings": entry,
        }
        return [eigenvoices, self.graph.add(jobs.EMOTION_SPACE, f"emotion matrix of {title}", 3e5, seconds, **inputs)]

    def _cast(self, utterances: Selection, norm: str) -> Settings:
        """What speaker normalisation may know. Only `enrolled` sees a label."""
        return {
            "speakers": None if norm == "none" else utterances.voices,
            "neutral": [u.emotion == self.neutral for u in utterances] if norm == "enrolled" else None,
        }

    def vectors(self, name: str, training: Training, utterances: Selection, norm: str = "none", unit: str = "") -> Rows:
        entry, fitted = self.settings["representations"][name], self.fitted(name, training)
        features = self.experiment.features_name(entry)
        if entry["type"] == "direct":
            return self.features(features, utterances)
        if entry["type"] == "supervector":
            return self._shared(fitted[0], utterances, name)
        if entry["type"] == "ivector":
            stats = self._stats(self._ubm(features, training.utterances, name), features, utterances, name)
            stored = self._factors(name, fitted, stats, utterances)
        else:
            inputs = {"fitted": fitted, "frames": self.features(features, utterances), "ids": utterances.column("id")}
            inputs |= self._cast(utterances, norm) | {"units": context.units(utterances, unit) if unit else None}
            description = f"emotion factors, {norm}, of {self._title(utterances)}"
            stored = self.graph.add(
                jobs.EMOTION_FACTORS, description, 100 * len(utterances), sum(utterances.seconds), **inputs
            )
        return Rows(stored.fingerprint, [(stored, row) for row in range(len(utterances))], utterances.seconds)

    def classifier_settings(self, system: str) -> Settings:
        entry = self.settings["systems"][system]
        return {name: entry[name] for name in ("scaling", "select", "speaker_scaling", "enrolment_weight")} | {
            "backend": self.settings["backends"][entry["backend"]],
            "emphasis": [part.get("emphasis", 0) for part in self.experiment.representations(system)],
        }

    def _classifier_inputs(
        self, system: str, norm: str, training: Training, utterances: Selection, unit: str = ""
    ) -> Settings:
        entry = self.settings["systems"][system]
        return self._cast(utterances, norm if entry["speaker_scaling"] else "none") | {
            "vectors": [self.vectors(name, training, utterances, norm, unit) for name in entry["vectors"]],
            "settings": self.classifier_settings(system),
        }

    def backend(self, system: str, norm: str, training: Training, target: str = "emotion") -> Stored:
        train = training.utterances
        inputs = self._classifier_inputs(system, norm, training, train)
        if (entry := inputs["settings"]["backend"])["type"] == "ridge":  # a recording's copies count as one
            inputs["settings"]["backend"] = entry | {"penalty": entry["penalty"] * len(set(train.column("condition")))}
        inputs |= {"labels": train.column(target), "seed": self.experiment.seed}
        inputs["languages"] = train.column("language") if self.settings["systems"][system]["two_level"] else None
        return self.graph.add(jobs.BACKEND, f"{system} back end, {norm}, on {self._title(train)}", 5e5, **inputs)

    def scores(
        self, system: str, norm: str, training: Training, test: Selection, target: str, unit: str = ""
    ) -> Stored:
        inputs = self._classifier_inputs(system, norm, training, test, unit)
        inputs |= {"backend": self.backend(system, norm, training, target), "ids": test.column("id")}
        return self.graph.add(
            jobs.SCORES, f"{system} scores, {norm}, of {self._title(test)}", 1e4 + 200 * len(test), **inputs
        )
