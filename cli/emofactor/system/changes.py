"""The settings that differ from the defaults, under the keys that --set takes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from emofactor.system.settings import NAMED_SECTIONS, Config, flattened
from emofactor.util.arrays import Settings

NOT_OF_THE_METHOD = {"corpus_folders"}


class Change(NamedTuple):
    key: str
    value: Any
    default: Any  # None if there is none; in a new entry, the value of the entry that it is like

    @property
    def assignment(self) -> str:
        return f"{self.key}={as_text(self.value)}"

    def __str__(self) -> str:
        return self.assignment + ("" if self.default is None else f" (default {as_text(self.default)})")


def as_text(value: Any) -> str:
    """A value as a user types it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return '""' if value == "" else str(value)


def in_words(changes: Iterable[Change]) -> str:
    return "; ".join(map(str, changes))


def from_defaults(config: Config, base: Config) -> list[Change]:
    ours = base.model_dump(mode="json", exclude=NOT_OF_THE_METHOD)
    theirs = config.model_dump(mode="json", exclude=NOT_OF_THE_METHOD)
    for section in NAMED_SECTIONS:
        known = dict(ours[section])
        for name, entry in theirs[section].items():
            if name not in known and (like := _most_like(entry, known)):
                ours[section][name] = known[like]
                theirs[section][name] = {"like": like} | entry
    defaults = flattened(ours)
    found = [Change(key, value, defaults.get(key)) for key, value in flattened(theirs).items()]
    return [change for change in found if change.value != change.default]


def _most_like(entry: Settings, known: Settings) -> str:
    """The entry of its type that shares most with a new one. Numbers do not count, so that a sweep keeps one."""
    values = {key: value for key, value in flattened(entry).items() if type(value) not in (int, float)}
    candidates = {name: flattened(other) for name, other in known.items() if other.get("type") == entry.get("type")}

    def shared(name: str) -> int:
        return sum(candidates[name].get(key) == value for key, value in values.items())

    return max(candidates, key=shared, default="")
