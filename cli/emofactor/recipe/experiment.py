"""A recipe with its options. The work directory keeps the options; the files that they name are read anew each time."""

import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

from emofactor.data import datadir
from emofactor.recipe import definition
from emofactor.recipe.definition import Recipe
from emofactor.store.workdir import WorkDir
from emofactor.system import changes, settings
from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError, unknown
from emofactor.util.fingerprint import fingerprint
from emofactor.util.resources import recipe_file

BACKGROUND = "background"
TEST = "test"
OWN_READER = "custom"
Sources = dict[str, Settings]  # data directory -> {reader, path}; an empty path is looked up by name


@dataclass
class Options:
    corpus: list[str] = field(default_factory=list)
    test: str = ""
    background: list[str] = field(default_factory=list)
    systems: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    seed: int | None = None
    allow_pipes: bool = False
    assignments: list[str] = field(default_factory=list)  # KEY=VALUE, of --set


class Experiment:
    def __init__(self, saved: Settings) -> None:
        self.saved = saved
        self.recipe_file = recipe_file(saved.get("recipe_file") or saved["name"])
        self.name = saved["name"]
        self.recipe = definition.read(self.recipe_file)
        self.systems = saved["systems"]
        self.tasks = saved["tasks"]
        self.seed = saved["seed"]
        self.allow_pipes = saved["allow_pipes"]
        self.config_file = Path(saved["config"]) if saved["config"] else None
        self.assignments: list[str] = saved.get("set", [])
        self.set_folder = Path(saved.get("set_folder", ""))  # where --set was typed
        self.defaults = settings.of_recipe(self.recipe.settings, self.recipe_file)
        configured = settings.with_file(self.defaults, self.config_file)
        self.config = settings.with_assignments(configured, self.assignments, self.set_folder)
        self.runnable = self._runnable()
        usual = {BACKGROUND: {"reader": self.recipe.background_reader, "path": ""}}
        self.sources: Sources = {name: s for name, s in saved["corpora"].items() if not is_background(name)}
        backgrounds = {name: source for name, source in saved["corpora"].items() if is_background(name)}
        representations = [entry for system in self.runnable for entry in self.config.representations_of(system)]
        if self.recipe.makes_background or any(entry.on_background for entry in representations):
            self.sources |= usual | backgrounds
        elif self.recipe.makes_vectors:
            self.sources |= backgrounds

    @classmethod
    def load(cls, work: WorkDir) -> "Experiment":
        work.require_prepared()
        saved = work.recall("experiment")
        moved = {name: work.followed(saved.get(name, "")) for name in ("config", "recipe_file", "set_folder")}
        corpora = {name: s | {"path": work.followed(s["path"])} for name, s in saved["corpora"].items()}
        return cls(saved | moved | {"corpora": corpora})

    def save(self, work: WorkDir) -> None:
        work.remember("experiment", self.saved | {"root": str(work.root)})

    def pinned(self, work: WorkDir) -> settings.Config:
        """The settings, with each network at the revision that this work directory first saw."""
        saved = work.recall("pins") or {}
        pins = dict(saved)
        features = dict(self.config.features)
        used = {self.config.features_of(r) for system in self.runnable for r in self.config.representations_of(system)}
        for name in used:
            entry = features[name]
            key = fingerprint(entry.model_dump())
            if key not in pins or entry.files():
                pins[key] = entry.pinned().model_dump()
            features[name] = entry.model_copy(update={} if pins[key] == entry.model_dump() else pins[key])
        if fingerprint(pins) != fingerprint(saved):
            work.remember("pins", pins)
        return self.config.model_copy(update={"features": features})

    @cached_property
    def changes(self) -> list[changes.Change]:
        return changes.from_defaults(self.config, self.defaults)

    @property
    def named_systems(self) -> list[str]:
        return [] if self.systems == ["all"] else self.systems

    @property
    def named_tasks(self) -> list[str]:
        return [] if self.tasks == ["all"] else self.tasks

    @property
    def usual_systems(self) -> list[str]:
        """For a task that the recipe does not list."""
        first = list(next(iter(self.recipe.tasks.values()), ()))
        return first if self.recipe.joins_languages or not first else definition.groups()["robust"]

    def default_systems(self, listed: list[str]) -> list[str]:
        """`--systems all` adds the costly systems wherever the robust ones run."""
        robust = definition.groups()["robust"]
        costly = definition.groups()["costly"]
        if self.systems == ["all"] and robust[-1] in listed:
            listed = [*listed, *costly]
        return list(dict.fromkeys(listed))

    def _runnable(self) -> list[str]:
        """A system that is asked for by name must be able to run."""
        listed = [system for systems in self.recipe.tasks.values() for system in systems]
        if self.tasks:
            listed += self.usual_systems
        wanted = self.named_systems or self.default_systems(listed)
        settings.require("system", wanted, self.config.systems)
        for system in self.named_systems:
            obstacle = self.config.obstacle(system)
            if obstacle:
                raise UserError(f"the system {system} {obstacle}")
        return [system for system in wanted if not self.config.obstacle(system)]


def is_background(name: str) -> bool:
    return name.startswith(BACKGROUND)


def configure(which: str, options: Options, config: Path | None, earlier: Experiment | None = None) -> Experiment:
    """Missing options default to those of the `earlier` run, if that was of the same recipe."""
    file = recipe_file(which)
    name = file.parent.name
    recipe = definition.read(file)
    previous = {}
    set_folder = Path.cwd()
    if earlier and earlier.name == name:
        config = config or earlier.config_file
        previous = earlier.saved["corpora"]
        if not options.assignments:
            set_folder = earlier.set_folder
        options = replace(
            options,
            systems=options.systems or earlier.systems,
            tasks=options.tasks or earlier.tasks,
            seed=earlier.seed if options.seed is None else options.seed,
            allow_pipes=options.allow_pipes or earlier.allow_pipes,
            assignments=options.assignments or earlier.assignments,
        )
    sources = {key: source for key, source in previous.items() if not is_background(key)}
    if options.corpus or not sources:
        changed = settings.with_assignments(settings.load(config), options.assignments, set_folder)
        sources = _sources(name, recipe, options, changed)
    if options.test:
        if not recipe.takes_test:
            raise UserError("--test belongs to the custom recipe; the crosslingual recipe pairs the published corpora")
        sources[TEST] = {"reader": OWN_READER, "path": _existing(options.test)}
    backgrounds = {} if options.background else {key: s for key, s in previous.items() if is_background(key)}
    for target, path in map(_named_path, options.background):
        if target and (target not in sources or recipe.makes_vectors):
            raise unknown("corpus in --background", target, () if recipe.makes_vectors else sources)
        backgrounds[f"{BACKGROUND}-{target}" if target else BACKGROUND] = {"reader": BACKGROUND, "path": path}
    files = {"recipe_file": "" if file == recipe_file(name, strict=False) else str(file)}
    files["config"] = str(config.absolute()) if config else ""
    choices = {"systems": options.systems, "tasks": options.tasks, "seed": options.seed or 0}
    if options.assignments:
        choices |= {"set": list(options.assignments), "set_folder": str(set_folder)}
    return Experiment(
        {"name": name, "corpora": sources | backgrounds, "allow_pipes": options.allow_pipes} | files | choices
    )


def _existing(path: str) -> str:
    found = Path(os.path.expanduser(path))
    if not found.exists():
        raise UserError(f"{path}: no such file or folder")
    return os.path.abspath(found) if os.path.exists(os.path.abspath(found)) else str(found.absolute())


def _named_path(text: str) -> tuple[str, str]:
    """NAME=PATH, or a path alone."""
    match = None if Path(text).exists() else re.fullmatch(r"([a-z][a-z_]*)=(.+)", text)
    return (match[1], _existing(match[2])) if match else ("", _existing(text))


def _sources(name: str, recipe: Recipe, options: Options, config: settings.Config) -> Sources:
    sources = {corpus: {"reader": corpus, "path": ""} for corpus in recipe.corpora}
    given = [_named_path(text) for text in options.corpus]
    if recipe.takes_named_corpora:
        for corpus, path in ((name or (recipe.given.name if recipe.given else ""), path) for name, path in given):
            if not corpus or is_background(corpus) or corpus in ("demo", "librispeech", OWN_READER, TEST):
                raise UserError(
                    f"this recipe takes --corpus NAME=PATH, with {', '.join(recipe.corpora)} or a name of your own"
                )
            if sources.get(corpus, {}).get("path"):
                raise UserError(f"two corpora are named '{corpus}'; give each as --corpus NAME=PATH")
            published = corpus in config.corpora and (corpus in recipe.corpora or Path(path).is_dir())
            sources[corpus] = {"reader": corpus if published else OWN_READER, "path": path}
        return sources
    if len(given) > bool(recipe.given):
        raise UserError(f"the {name} recipe takes {'one' if recipe.given else 'no'} --corpus")
    if recipe.given and given:
        found = Path(given[0][1])
        (*layouts, last) = recipe.given.readers
        layouts = layouts if found.is_dir() and not datadir.is_datadir(found) else []
        reader = next((r for r in layouts if import_module(f"emofactor.corpora.{r}").read(found).utterances), last)
        return {reader if reader in config.corpora else recipe.given.name: {"reader": reader, "path": str(found)}}
    if recipe.given and not sources:
        raise UserError(f"the {name} recipe needs --corpus: a table, a folder or a Kaldi data directory")
    return sources
