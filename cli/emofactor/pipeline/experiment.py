"""A recipe with its options and settings, kept in the work directory for the stage commands."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from emofactor.arrays import Settings
from emofactor.errors import UserError, unknown
from emofactor.features import missing_extra
from emofactor.store.workdir import WorkDir

BACKGROUND = "background"
SHARED_EMOTION_TASKS = {"jvnv": "jvnv3"}  # for any other corpus it is <name>4


@dataclass
class Options:
    corpus: list[str] = field(default_factory=list)
    test: str = ""
    background: list[str] = field(default_factory=list)
    systems: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    seed: int | None = None
    allow_pipes: bool = False


@dataclass
class Experiment:
    name: str
    recipe: Settings
    settings: Settings
    corpora: dict[str, Settings]  # data directory -> {reader, path}; an empty path is looked up by name
    systems: list[str]
    tasks: list[str]
    seed: int
    allow_pipes: bool
    config: str

    @classmethod
    def load(cls, work: WorkDir) -> "Experiment":
        if not (saved := work.recall("experiment")):
            raise UserError(
                f"{work.root} has not been prepared; run stage 0: emofactor prepare RECIPE --work {work.root}"
            )
        return cls(**saved)

    def save(self, work: WorkDir) -> None:
        work.remember("experiment", vars(self))

    @property
    def named_systems(self) -> list[str]:
        return [] if self.systems == ["all"] else self.systems

    def default_systems(self, listed: list[str]) -> list[str]:
        costly = self.recipe["costly"] if self.systems == ["all"] and "light" in listed else []
        return list(dict.fromkeys(listed + costly))

    def representations(self, system: str) -> list[Settings]:
        return [self.settings["representations"][name] for name in self.settings["systems"][system]["vectors"]]

    def features_name(self, representation: Settings) -> str:
        return representation.get("features", self.settings["background"]["features"])

    def front_ends(self, system: str) -> list[Settings]:
        return [self.settings["features"][self.features_name(entry)] for entry in self.representations(system)]

    def obstacle(self, system: str) -> str:
        """Why a system cannot run on this installation; empty if it can."""
        parts = [*self.front_ends(system), self.settings["backends"][self.settings["systems"][system]["backend"]]]
        if any(part["type"] == "embeddings" and not part["path"] for part in parts):
            return "needs features.embeddings.path in a --config file"
        return next(filter(None, (missing_extra(part["type"]) for part in parts)), "")


def configure(name: str, options: Options, config: Path | None, earlier: Experiment | None = None) -> Experiment:
    """`earlier` lends the options that are not given to a run that skips stage 0."""
    from emofactor import settings as settings_file

    recipes = settings_file.conf("recipes")
    if name not in recipes["recipes"]:
        raise unknown("recipe", name, recipes["recipes"])
    recipe = recipes["recipes"][name] | {"costly": recipes["costly"], "robust": recipes["groups"]["robust"]}
    recipe["tasks"] = {
        task: [system for entry in listed for system in recipes["groups"].get(entry, [entry])]
        for task, listed in recipe["tasks"].items()
    }
    earlier = earlier if earlier and earlier.name == name else None
    if earlier:
        config = config or (Path(earlier.config) if earlier.config else None)
        options = replace(
            options,
            systems=options.systems or earlier.systems,
            tasks=options.tasks or earlier.tasks,
            seed=earlier.seed if options.seed is None else options.seed,
            allow_pipes=options.allow_pipes or earlier.allow_pipes,
        )
    settings, lent = settings_file.load(config), earlier.corpora if earlier else {}
    corpora = {key: entry for key, entry in lent.items() if not key.startswith(BACKGROUND)}
    if options.corpus or not corpora:
        corpora = _corpora(name, recipe, options, settings)
    if options.test:
        if name != "custom":
            raise UserError("--test belongs to the custom recipe; the crosslingual recipe pairs the published corpora")
        corpora["test"] = {"reader": "custom", "path": _existing(options.test)}
    choices = options.systems, options.tasks, options.seed or 0, options.allow_pipes
    experiment = Experiment(name, recipe, settings, corpora, *choices, str(config.absolute()) if config else "")
    for corpus in corpora.keys() - {"custom", "test", "speech"}:
        for task in ("japanese4", "japanese4-split") if corpora[corpus]["reader"] == "custom" else ():
            settings["tasks"].setdefault(task.replace("japanese", corpus), settings["tasks"][task] | {"corpus": corpus})
    systems = _check_systems(experiment)
    if name == BACKGROUND or any(
        "features" not in entry for system in systems for entry in experiment.representations(system)
    ):
        backgrounds = {key: entry for key, entry in lent.items() if key.startswith(BACKGROUND)}
        corpora |= backgrounds if backgrounds and not options.background else _backgrounds(experiment, options)
    _pin_encoders(experiment, systems)
    return experiment


def _existing(path: str) -> str:
    if not (found := Path(os.path.expanduser(path))).exists():
        raise UserError(f"{path}: no such file or folder")
    return str(found.absolute())


def _named_path(text: str) -> tuple[str, str]:
    """NAME=PATH, or a path alone."""
    match = None if Path(text).exists() else re.fullmatch(r"([a-z][a-z_]*)=(.+)", text)
    return (match[1], _existing(match[2])) if match else ("", _existing(text))


def _corpora(name: str, recipe: Settings, options: Options, settings: Settings) -> dict[str, Settings]:
    corpora = {corpus: {"reader": corpus, "path": ""} for corpus in recipe["corpora"]}
    given = [_named_path(text) for text in options.corpus]
    if name in ("crosslingual", "multilingual"):
        for corpus, path in given:
            if not corpus or corpus.startswith(BACKGROUND) or corpus in ("demo", "librispeech", "custom", "test"):
                raise UserError(
                    f"this recipe takes --corpus NAME=PATH, with {', '.join(recipe['corpora'])} or a name of your own"
                )
            corpora[corpus] = {"reader": corpus if corpus in settings["corpora"] else "custom", "path": path}
        return corpora
    if len(given) > (name not in ("demo", BACKGROUND)):
        raise UserError(f"the {name} recipe takes {'no' if name in ('demo', BACKGROUND) else 'one'} --corpus")
    if name in ("custom", "ivectors") and not given:
        raise UserError(f"the {name} recipe needs --corpus: a table, a folder or a Kaldi data directory")
    for _, path in given:
        if name == "japanese":
            reader = _japanese_layout(Path(path))
            return {"japanese" if reader == "custom" else reader: {"reader": reader, "path": path}}
        return (
            {"speech": {"reader": BACKGROUND, "path": path}}
            if name == "ivectors"
            else {name: {"reader": name, "path": path}}
        )
    return corpora


def _japanese_layout(path: Path) -> str:
    from emofactor.corpora import datadir, jtes, jvnv

    readers = {"jtes": jtes, "jvnv": jvnv} if path.is_dir() and not datadir.is_datadir(path) else {}
    return next((name for name, reader in readers.items() if reader.read(path).utterances), "custom")


def _backgrounds(experiment: Experiment, options: Options) -> dict[str, Settings]:
    backgrounds = {BACKGROUND: {"reader": "demo" if experiment.name == "demo" else BACKGROUND, "path": ""}}
    for target, path in map(_named_path, options.background):
        if target and target not in experiment.corpora:
            raise unknown("corpus in --background", target, experiment.corpora)
        backgrounds[f"{BACKGROUND}-{target}" if target else BACKGROUND] = {"reader": BACKGROUND, "path": path}
    return backgrounds


def _check_systems(experiment: Experiment) -> list[str]:
    """The systems that may run. One that is asked for by name must be able to."""
    for system in experiment.named_systems:
        if system not in experiment.settings["systems"]:
            raise unknown("system", system, experiment.settings["systems"])
        if obstacle := experiment.obstacle(system):
            raise UserError(f"the system {system} {obstacle}")
    listed = [system for systems in experiment.recipe["tasks"].values() for system in systems]
    listed += experiment.recipe["robust"] if listed and experiment.tasks and experiment.name != "multilingual" else []
    return experiment.named_systems or [
        system for system in experiment.default_systems(listed) if not experiment.obstacle(system)
    ]


def _pin_encoders(experiment: Experiment, systems: list[str]) -> None:
    from emofactor.features.encoder_source import pin

    encoders = {
        id(entry): entry for system in systems for entry in experiment.front_ends(system) if entry["type"] == "encoder"
    }
    for entry in encoders.values():
        entry["model"], entry["revision"] = pin(entry["model"], entry["revision"])
