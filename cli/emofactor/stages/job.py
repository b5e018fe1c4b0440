"""One call of a stage command. A recipe runs the same object that the command line makes."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain, compress, islice
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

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


@dataclass(frozen=True, eq=False)
class Job:
    command: str
    inputs: tuple[Path, ...]  # archives
    output: Path
    options: Settings = field(default_factory=dict)  # as on the command line, and `data`
    nj: int = 1

    def line(self) -> str:
        """The command line that does this job."""
        script = Path(sys.executable).with_name("emofactor")
        words: list[object] = [*([script] if script.exists() else [sys.executable, "-m", "emofactor"]), self.command]
        data = [self.options["data"]] if "DATA" in STAGES[self.command].arguments else []
        for name, value in self.options.items():
            for item in [] if name == "data" and data else value if isinstance(value, list | tuple) else [value]:
                words += [f"--{name.replace('_', '-')}", item]
        return shlex.join(map(str, [*words, *self.inputs, *data, self.output]))

    @property
    def module(self) -> ModuleType:
        return import_module(f"emofactor.stages.{self.command.replace('-', '_')}")

    @property
    def front_end(self) -> FrontEnd | None:
        return self.config.features.get(self.options.get("features", ""))

    def check_output(self) -> None:
        """A command writes over its own kind of archive, as on a second run, and over nothing else."""
        if os.path.lexists(self.output):
            kind = STAGES[self.command].kind
            try:
                archive.read_header(self.output, kind)
            except UserError as error:
                raise UserError(
                    f"{self.output} exists, and is no archive of kind '{kind}'; it was left as it is"
                ) from error

    def fingerprint(self, content: Callable[[Path], str] = lambda path: rows.content(path)[1]) -> str:
        inputs = [[content(path) for path in rows.parts(source)] for source in self.inputs]
        return fingerprint(code_version(self.module.__name__), self.module.facts(self), inputs)

    def execute(self, key: Callable[[], str], workers: Workers, show: Callable[[float], object], cache: Cache) -> str:
        """Write the output under the fingerprint that `key` gives, and return its checksum."""
        context = Context(self.output, key, workers, show, cache)
        product = self.module.run(context, *self.inputs, **self.module.facts(self))
        blocks = iter(product.blocks)
        blocks = chain(list(islice(blocks, 1)), blocks)  # the work starts while the inputs may still be hashed
        header = archive.Header(STAGES[self.command].kind, key(), product.settings, product.description)
        checksum = archive.write(self.output, header, product.tree, blocks, durable=False)
        context.finish()
        return checksum

    # What follows serves the stages' `facts`.

    @property
    def config(self) -> settings.Config:
        return settings.load(self.options.get("config"))

    @property
    def seed(self) -> int:
        return self.options.get("seed", 0)

    @property
    def neutral(self) -> str:
        return self.options.get("neutral", self.config.labels.neutral)

    def named(self, option: str, entries: dict[str, Any], default: str) -> Any:
        settings.require(option, [name := self.options.get(option, default)], entries)
        return entries[name]

    def over(self, defaults: Options) -> Options:
        """These settings, with the options of the same names laid over them."""
        return validated(type(defaults), {name: self.options.get(name, value) for name, value in defaults})

    def keys(self) -> list[str] | None:
        """The ids in --utterances."""
        return manifest.read_list(self.options["utterances"]) if "utterances" in self.options else None

    def utterances(self, labelled: bool, keys: Iterable[str] | None = None) -> list[Utterance]:
        """Those of DATA that `keys` or --utterances name; else all."""
        data, pipes = self.options["data"], self.options.get("allow_pipes", True)  # reading labels runs no command
        found = manifest.read(data, self.config.reading, labelled, pipes)
        return manifest.look_up(found, keys or self.keys() or found, data)

    def selection(self, labelled: bool, option: str = "utterances") -> Selection:
        data, listed = self.options["data"], self.options.get(option)
        if listed and data.suffix == manifest.SUFFIX:
            return manifest.selection(data, listed)
        return Selection(self.utterances(labelled, listed and manifest.read_list(listed)))

    def speakers(self, selection: Selection, norm: str, training: bool = False) -> Speakers:
        """To be scored, a speaker is enrolled under each condition. A back end only learns what neutral is like."""
        if norm != "enrolled":
            return NOBODY if norm == "none" else Speakers(selection.voices)
        neutral = list(map(self.neutral.__eq__, selection.column("emotion")))
        voices: Sequence[Hashable] = selection.people if training else selection.voices
        stock, names = Counter(compress(voices, neutral)), dict(zip(voices, selection.column("speaker"), strict=True))
        lacking = (name for voice, name in names.items() if stock[voice] < 2)
        raise_all(f"enrolment needs two '{self.neutral}' recordings of each speaker, and these lack them", lacking)
        return Speakers(selection.voices, neutral)
