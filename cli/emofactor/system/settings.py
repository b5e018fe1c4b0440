"""The settings in conf/, with a user's YAML file and --set options laid over them."""

from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from emofactor.backends import Backend
from emofactor.corpora.locate import Catalogue
from emofactor.data.files import resolve
from emofactor.data.utterance import CLEAN, CONDITIONS, COPIES
from emofactor.features import FrontEnd
from emofactor.representations import Representation, SubspaceSettings, UbmSettings
from emofactor.system.classifier import ClassifierSettings
from emofactor.tables import columns
from emofactor.util.arrays import Settings
from emofactor.util.component import Amount, Count, Name, Names, Section, Tidied, validated
from emofactor.util.config_file import conf, parse_yaml, read_yaml
from emofactor.util.errors import UserError, unknown
from emofactor.util.fingerprint import file_state
from emofactor.util.text import label

NAMED_SECTIONS = ("features", "representations", "backends", "systems", "tasks", "corpora")
FREE_KEYS = ("mapping", "recordings", "columns")
MAX_SUGGESTIONS = 4
SPEAKER_NORMS = ("none", "enrolled", "pooled", "adaptive")


class Labels(Section):
    neutral: Name
    mapping: dict[str, Name]
    folders: Annotated[Literal["auto", "emotion/speaker", "speaker/emotion"], Tidied]


class Background(Section):
    features: Name
    hours: Amount
    degraded: Names
    ubm: UbmSettings
    eigenvoices: SubspaceSettings


class GeneralSettings(Section):
    features: Name
    emotions: Names
    augmentation: Names
    development: Names
    consulted: Names


class SystemSettings(Section):
    vectors: Annotated[Names, Field(min_length=1)]
    backend: Name
    scaling: Annotated[Literal["none", "standard", "length"], Tidied]
    select: Count
    speaker_norms: Annotated[Names, Field(min_length=1)]
    speaker_scaling: bool
    enrolment_weight: Amount
    augment: Names
    one_copy: bool
    calibration_folds: Annotated[Count, Field(le=3)]
    two_level: bool
    multilingual: bool


class TaskSettings(Section):
    corpus: Name
    emotions: Names
    subset: Name
    speakers_per_fold: Count
    train: Count
    test: Count
    repeats: Annotated[Count, Field(ge=2, le=1000)]
    per_speaker: bool
    universal_train: Count


class Config(Catalogue):
    labels: Labels
    columns: dict[str, str | list[str]]
    augmentation: Names
    features: dict[str, Annotated[SerializeAsAny[FrontEnd], BeforeValidator(FrontEnd.of)]]
    background: Background
    general: GeneralSettings
    representations: dict[str, Annotated[SerializeAsAny[Representation], BeforeValidator(Representation.of)]]
    backends: dict[str, Annotated[SerializeAsAny[Backend], BeforeValidator(Backend.of)]]
    systems: dict[str, SystemSettings]
    tasks: dict[str, TaskSettings]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        framed = {name for name, front_end in self.features.items() if front_end.framed}
        columns.check(self.columns)
        require("condition", self.augmentation + self.general.augmentation, COPIES)
        require("condition", self.background.degraded, (CLEAN, *CONDITIONS))
        require("vector features", filter(None, [self.general.features]), self.features.keys() - framed)
        require("frame features", [self.background.features], framed)
        for entry in self.representations.values():
            if entry.learns:
                require("frame features", [self.features_of(entry)], framed)
            else:
                require("vector features", [entry.features], self.features.keys() - framed)
            if entry.on_background and entry.features:
                raise UserError(f"a {entry.type} representation uses background.features; set that instead")
        for name, system in self.systems.items():
            require("representation", system.vectors, self.representations)
            require("back end", [system.backend], self.backends)
            require("speaker normalisation", system.speaker_norms + system.augment, SPEAKER_NORMS)
            by_speaker = any(entry.by_speaker for entry in self.representations_of(name))
            if by_speaker and system.speaker_scaling and "enrolled" in system.speaker_norms:
                raise UserError("enrolled emotion factors already remove the speaker, so they take no speaker_scaling")
            if by_speaker and system.one_copy:
                raise UserError("emotion factors learn each speaker under each condition, so they take no one_copy")
        return self

    @property
    def reading(self) -> Settings:
        """How a user's own corpus is read."""
        return self.labels.model_dump() | {"columns": self.columns}

    def features_of(self, representation: Representation) -> str:
        return self.background.features if representation.on_background else representation.features

    def general_features(self, system: str) -> str:
        return self.general.features or self.representations_of(system)[0].features

    def representations_of(self, system: str) -> list[Representation]:
        return [self.representations[name] for name in self.systems[system].vectors]

    def front_ends_of(self, system: str) -> list[FrontEnd]:
        return [self.features[self.features_of(entry)] for entry in self.representations_of(system)]

    def classifier_of(self, system: str) -> ClassifierSettings:
        entry = self.systems[system]
        return ClassifierSettings(
            backend=self.backends[entry.backend],
            emphasis=tuple(part.emphasis for part in self.representations_of(system)),
            **entry.model_dump(include={"scaling", "select", "speaker_scaling", "enrolment_weight"}),
        )

    def obstacle(self, system: str) -> str:
        """Why a system cannot run on this installation; empty if it can."""
        components = [*self.front_ends_of(system), self.backends[self.systems[system].backend]]
        return next(filter(None, (component.obstacle() for component in components)), "")


def require(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(what, name, known)


def load(path: Path | None = None) -> Config:
    return _load(path and path.absolute(), path and file_state(path))


@lru_cache(maxsize=4)
def _load(path: Path | None, state: str | None) -> Config:
    return with_file(_defaults(), path)


def of_recipe(own: Settings, recipe_file: Path) -> Config:
    """The defaults of a recipe, whose file has these settings of its `own`."""
    return _changed(_defaults(), own, str(recipe_file), recipe_file.parent)


def with_file(config: Config, path: Path | None) -> Config:
    return _changed(config, read_yaml(path), str(path), path.parent) if path else config


def with_assignments(config: Config, assignments: Iterable[str], folder: Path) -> Config:
    """The settings after each KEY=VALUE of --set. Paths among the values start at `folder`."""
    changes: Settings = {}
    for assignment in assignments:
        changes = _joined(changes, _assigned(assignment))
    return _changed(config, changes, "--set", folder) if changes else config


def _assigned(assignment: str) -> Settings:
    """'a.b=1' as {'a': {'b': '1'}}. A value in brackets or braces is YAML, and any other is plain text."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not key or not equals:
        raise UserError(f"--set takes KEY=VALUE, as in background.ubm.mixtures=128 (it is '{assignment}')")
    value: Any = parse_yaml(text, f"--set {key}") if text.startswith(("[", "{")) else text
    names = label(key).split(".")
    for place, name in enumerate(names[:-1], 1):
        if name in FREE_KEYS:  # a user's own label may hold a dot
            names[place:] = [".".join(names[place:])]
            break
    for name in reversed(names):
        value = {name: value}
    return value


def _joined(first: Any, second: Any) -> Any:
    """Two trees of changes as one. Where both give a value, the second counts."""
    if not isinstance(first, dict) or not isinstance(second, dict):
        return second
    return first | {name: _joined(first.get(name), value) for name, value in second.items()}


def _changed(base: Config, changes: Settings, source: str, folder: Path) -> Config:
    try:
        config = validated(Config, _laid_over(base.model_dump(), changes, ""))
    except UserError as error:
        raise UserError(f"{source}: {error}") from error
    features = {
        name: entry if entry == base.features.get(name) else entry.anchored(folder)
        for name, entry in config.features.items()
    }
    anchored: Settings = {"features": features}
    if "corpus_folders" in changes:  # those of conf/ start at the checkout
        anchored["corpus_folders"] = tuple(resolve(path, folder) for path in config.corpus_folders)
    return config.model_copy(update=anchored)


@cache
def _defaults() -> Config:
    declared = conf("systems") | conf("tasks") | conf("corpora")
    return validated(Config, declared | {name: _with_likes(declared[name]) for name in NAMED_SECTIONS})


def merged(base: Settings, changes: Settings) -> Settings:
    sections = [key for key in changes if isinstance(base.get(key), dict) and key not in FREE_KEYS]
    return base | changes | {key: merged(base[key], changes[key]) for key in sections}


def _with_likes(entries: Settings) -> Settings:
    """Every entry that is `like` an earlier one, written out."""
    done: Settings = {}
    for name, entry in entries.items():
        done[name] = merged(done.get(entry.get("like"), {}), {k: v for k, v in entry.items() if k != "like"})
    return done


def _laid_over(base: Any, changes: Any, where: str) -> Any:
    """The user's values over ours. Here only their names are checked."""
    if not isinstance(base, dict):
        return changes
    if not isinstance(changes := changes or {}, dict):
        raise UserError(f"'{where}' must hold settings of the form 'name: value'")
    if where.rpartition(".")[2] in FREE_KEYS:
        return base | changes
    result = dict(base)
    for name, value in sorted(changes.items(), key=lambda entry: entry[0] not in base):  # new entries see the changes
        full = f"{where}.{name}".lstrip(".")
        if name in base:
            result[name] = _laid_over(base[name], value, full)
        elif where not in NAMED_SECTIONS or not isinstance(value, dict) or not {"like", "type"} & value.keys():
            raise _unknown_setting(full, value, (f"{where}.{known}".lstrip(".") for known in base))
        elif not name.replace("-", "").replace("_", "").isalnum():
            raise UserError(f"the name '{name}' may hold only letters, digits, '-' and '_'")
        elif "like" in value:
            require(f"entry of {where}", [like := label(str(value["like"]))], result)
            result[name] = _laid_over(result[like], {k: v for k, v in value.items() if k != "like"}, full)
        else:
            result[name] = value
    return result


def _unknown_setting(key: str, value: Any, siblings: Iterable[str]) -> UserError:
    """Suggests a name of the same section, unless the key is the end of longer ones: a section was left out."""
    typed = next(iter(flattened({key: value})), key)
    longer = [known for known in flattened(_defaults().model_dump()) if known.endswith(f".{typed}")]
    if not longer:
        return unknown("setting", key, siblings)
    return UserError(f"unknown setting '{typed}'; did you mean {' or '.join(map(repr, longer[:MAX_SUGGESTIONS]))}?")


def flattened(tree: Settings) -> Settings:
    """Every value under its key as --set takes it, such as background.ubm.mixtures."""
    flat: Settings = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in flattened(value).items()}
        else:
            flat[name] = value
    return flat


def as_file(config: Config) -> Settings:
    """What the stage commands read of these settings, in the form of a user's file."""
    content = config.model_dump(include={"features", "representations", "backends", "systems"})
    for name in content["systems"].keys() - _defaults().systems.keys():
        content["systems"][name]["like"] = next(iter(_defaults().systems))
    return content
