"""A set of utterances in a fixed order, known by the fingerprint of its audio."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import attrgetter, not_

import numpy as np

from emofactor.data.utterance import Utterance
from emofactor.util.arrays import Array
from emofactor.util.fingerprint import digest

SHARD_SECONDS = 120  # an archive costs some milliseconds; with longer ones, the last would leave cores idle


def audio_number(digest: str) -> np.uint64:
    """A digest as archives hold it."""
    return np.uint64(int(digest[:16], 16))


def dealt_condition(utterance: Utterance, conditions: Sequence[str]) -> str:
    return conditions[int(utterance.digest, 16) % len(conditions)]


class Selection:
    """Compares by identity. Labels are no part of the fingerprint: a job that needs them is given them."""

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self.utterances = sorted(utterances, key=attrgetter("condition", "corpus", "speaker", "id"))

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def __len__(self) -> int:
        return len(self.utterances)

    def where(self, keep: Callable[[Utterance], object]) -> "Selection":
        return self._part(filter(keep, self))

    def split(self, flags: list[bool]) -> tuple["Selection", "Selection"]:
        """Those without a flag, and those with one."""
        return self._part(compress(self, map(not_, flags))), self._part(compress(self, flags))

    def _part(self, in_order: Iterable[Utterance]) -> "Selection":
        part = Selection(())
        part.utterances = list(in_order)
        return part

    def under(self, *conditions: str) -> "Selection":
        return Selection(u.under(condition) for condition in conditions for u in self)

    def dealt(self, *conditions: str) -> "Selection":
        """Each recording under one of the conditions. Its audio picks that, so it is the same in every fold."""
        return Selection(u.under(dealt_condition(u, conditions)) for u in self)

    def column(self, field: str) -> list[str]:
        return list(map(attrgetter(field), self))

    @cached_property
    def fingerprint(self) -> str:
        return digest("\n".join([f"{u.key} {u.digest}" for u in self]).encode())

    @cached_property
    def keys(self) -> list[str]:
        return [u.key for u in self]

    @cached_property
    def people(self) -> list[str]:
        return self.column("person")

    def audio(self) -> Array:
        return np.array([audio_number(u.digest) for u in self], np.uint64)

    @cached_property
    def seconds(self) -> list[float]:
        return [u.seconds for u in self]

    @cached_property
    def voices(self) -> list[int]:
        """A number for each speaker under each condition: what speaker normalisation treats as one."""
        numbers: dict[tuple[str, str, str], int] = {}
        return [numbers.setdefault((u.corpus, u.speaker, u.condition), len(numbers)) for u in self]

    @cached_property
    def ratings(self) -> dict[str, list[float]]:
        """By dimension, with NaN for a recording that has no rating."""
        rated = [dict(u.dimensions) for u in self]
        return {name: [own.get(name, np.nan) for own in rated] for name in sorted(set().union(*rated))}

    @cached_property
    def shards(self) -> list["Selection"]:
        """Cut where an id's hash says so: a changed recording then redoes its own shard, not all later ones."""
        shards, start, held = [], 0, 0.0
        for end, u in enumerate(self.utterances, 1):
            held += u.seconds
            chosen = zlib.crc32(u.id.encode()) / 2**32 < u.seconds / SHARD_SECONDS and held > SHARD_SECONDS / 4
            if chosen or held > 2 * SHARD_SECONDS or end == len(self):
                shards.append(Selection(self.utterances[start:end]))
                start, held = end, 0.0
        return shards
