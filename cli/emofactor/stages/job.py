"""One call of a stage command. A recipe runs the same object that the command line makes."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from itertools import compress
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar

from emofactor import __version__
from emofactor.data.neutral import neutral_class
from emofactor.data.selection import Selection
from emofactor.data.utterance import Utterance
from emofactor.features import FrontEnd
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.stages import STAGES, manifest
from emofactor.stages.context import Context
from emofactor.store import archive, rows
from emofactor.system import settings
from emofactor.util.arrays import Settings
from emofactor.util.cache import Cache
from emofactor.util.code_version import code_version
from emofactor.util.component import Section, validated
from emofactor.util.errors import UserError, raise_all
from emofactor.util.fingerprint import fingerprint
from emofactor.util.workers import Workers

Options = TypeVar("Options", bound=Section)


@cache
def program() -> list[str]:
    """The words that start this installation's `emofactor`."""
    script = Path(sys.executable).with_name("emofactor")
    return [str(script)] if script.exists() else [sys.executable, "-m", "emofactor"]


@dataclass(frozen=True, eq=False)
class Job:
    command: str
    inputs: tuple[Path, ...]  # archives
    output: Path
    options: Settings = field(default_factory=dict)  # as on the command line, and `data`

    divisible = True

    def line(self) -> str:
        """The command line that does this job."""
        options = dict(self.options)
        data = [options.pop("data")] if "DATA" in STAGES[self.command].arguments else []
        words: list[object] = [*program(), self.command]
        for name, value in options.items():
            option = f"--{name.replace('_', '-')}"
            if name == "allow_pipes":
                words += [option] if value else []
                continue
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [option, item]
        return shlex.join(map(str, [*words, *self.inputs, *data, self.output]))

    @property
    def module(self) -> ModuleType:
        return import_module(f"emofactor.stages.{self.command.replace('-', '_')}")

    @property
    def front_end(self) -> FrontEnd | None:
        return self.config.features.get(self.options["features"]) if "features" in self.options else None

    @property
    def load(self) -> Literal["arithmetic", "decoding", "network"]:
        front_end = self.front_end
        if not front_end:
            return "arithmetic"
        return "network" if front_end.threads else "decoding"

    @property
    def batch(self) -> Hashable:
        """Equal for jobs that read the same audio, frames or vectors."""
        if self.command == "extract-features":  # a recipe writes CORPUS/CONDITION/SHARD.h5
            return self.output.parent.parent.name, self.output.name
        return self.inputs, self.options.get("within") or self.options.get("utterances")

    def check_inputs(self) -> None:
        named = [value for value in self.options.values() if isinstance(value, Path)]
        for path in [*self.inputs, *named]:
            if not path.exists():
                raise UserError(f"{path}: no such file or folder")

    def check_output(self) -> None:
        """A command writes over its own kind of archive, as on a second run, and over nothing else."""
        if not os.path.lexists(self.output):
            return
        kind = STAGES[self.command].kind
        try:
            header = archive.read_header(self.output, kind)
        except UserError as error:
            raise UserError(
                f"{self.output} exists, and is no archive of kind '{kind}'; it was left as it is"
            ) from error
        if kind == "model" and not self._is_own_model(header):
            raise UserError(
                f"{self.output} is a model that this command did not make; it was left as it is."
                " Choose another name, or move it away"
            )

    def _is_own_model(self, header: archive.Header) -> bool:
        """Whether make-model of this release wrote it under this name. A changed one is refused when it is read."""
        with archive.opened(self.output) as file:
            return (
                bool(header.fingerprint)
                and "adapted" not in header.settings
                and header.settings.get("system") == self.options.get("name", self.output.stem)
                and file.attrs.get("written_by") == __version__
            )

    def fingerprint(self, content: Callable[[Path], str] = lambda path: rows.content(path)[1]) -> str:
        inputs = [[content(path) for path in rows.parts(source)] for source in self.inputs]
        return fingerprint(code_version(self.module.__name__), self.module.facts(self), inputs)

    def execute(self, key: str, workers: Workers, show: Callable[[float], object], cache: Cache) -> str:
        """Write the output under the fingerprint `key`, and return its checksum."""
        context = Context(self.output, key, workers, show, cache)
        product = self.module.run(context, *self.inputs, **self.module.facts(self))
        header = archive.Header(STAGES[self.command].kind, key, product.settings, product.description)
        checksum = archive.write(self.output, header, product.tree, product.blocks, durable=False)
        context.finish()
        return checksum

    # What follows serves the stages' `facts`. Their values are hashed, so no fingerprint depends on this code.

    @property
    def config(self) -> settings.Config:
        return settings.load(self.options.get("config"))

    @property
    def seed(self) -> int:
        return self.options.get("seed", 0)

    @property
    def neutral(self) -> str:
        """--neutral; else the class of DATA that the settings name, or that has a usual name of neutral."""
        if "neutral" in self.options:
            return self.options["neutral"]
        named = self.config.labels.neutral
        if self.options.get("speaker_norm") == "adaptive":  # its DATA needs no labels
            return named
        return neutral_class({u.emotion for u in self.utterances(labelled=True)}, named) or named

    def named(self, option: str, entries: dict[str, Any], default: str) -> Any:
        name = self.options.get(option, default)
        settings.require(option, [name], entries)
        return entries[name]

    def over(self, defaults: Options) -> Options:
        """These settings, with the options of the same names laid over them."""
        return validated(type(defaults), {name: self.options.get(name, value) for name, value in defaults})

    def keys(self) -> list[str] | None:
        """The ids in --utterances."""
        return manifest.read_list(self.options["utterances"]) if "utterances" in self.options else None

    def utterances(self, labelled: bool, keys: Iterable[str] | None = None) -> list[Utterance]:
        """Those of DATA that `keys` or --utterances name; else all."""
        data = self.options["data"]
        pipes = self.options.get("allow_pipes", True)  # reading labels runs no command
        found = manifest.read(data, self.config.reading, labelled, pipes)
        return manifest.look_up(found, keys or self.keys() or found, data)

    def selection(self, labelled: bool, option: str = "utterances") -> Selection:
        data = self.options["data"]
        listed = self.options.get(option)
        if listed and data.suffix == manifest.SUFFIX:
            return manifest.selection(data, listed)
        return Selection(self.utterances(labelled, listed and manifest.read_list(listed)))

    def speakers(self, selection: Selection, norm: str, training: bool = False) -> Speakers:
        """To be scored, a speaker is enrolled under each condition. A back end only learns what neutral is like."""
        if norm == "adaptive" and self.command != "apply-factors":
            raise UserError("adaptive scores are made from those of speaker normalisation none, by apply-factors")
        if norm != "enrolled":
            return NOBODY if norm == "none" else Speakers(selection.speaker_numbers)
        neutral = list(map(self.neutral.__eq__, selection.column("emotion")))
        speakers: Sequence[Hashable] = selection.speaker_ids if training else selection.speaker_numbers
        neutral_counts = Counter(compress(speakers, neutral))
        names = dict(zip(speakers, selection.column("speaker"), strict=True))
        lacking = (name for speaker, name in names.items() if neutral_counts[speaker] < 2)
        raise_all(f"enrolment needs two '{self.neutral}' recordings of each speaker, and these lack them", lacking)
        return Speakers(selection.speaker_numbers, neutral)
