"""A set of utterances in a fixed order, identified by a fingerprint of their audio."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import attrgetter, not_

import numpy as np

from emofactor.data.utterance import Utterance
from emofactor.util.arrays import Array
from emofactor.util.fingerprint import digest

# The usual length of a shard. Shorter ones waste time on opening archives; longer ones leave cores idle at the end.
SHARD_SECONDS = 120


def audio_number(digest: str) -> np.uint64:
    """The first 64 bits of a digest, which is what archives store."""
    return np.uint64(int(digest[:16], 16))


def assigned_condition(utterance: Utterance, conditions: Sequence[str]) -> str:
    """The one augmentation that an utterance is assigned to, by the digest of its audio."""
    return conditions[int(utterance.digest, 16) % len(conditions)]


class Selection:
    """Selections compare by identity. The fingerprint leaves out the labels, so a job that needs them must ask."""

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
        """A selection of utterances that are sorted already."""
        part = Selection(())
        part.utterances = list(in_order)
        return part

    def originals(self) -> "Selection":
        """Without the copies that came with the corpus."""
        return self.where(lambda u: not u.original)

    def under(self, *conditions: str) -> "Selection":
        """A copy of every utterance under each of the conditions."""
        return Selection(u.under(condition) for condition in conditions for u in self)

    def under_one_of(self, *conditions: str) -> "Selection":
        """A copy of every utterance under the condition that it is assigned to, which is the same in every fold."""
        return Selection(u.under(assigned_condition(u, conditions)) for u in self)

    def column(self, field: str) -> list[str]:
        return list(map(attrgetter(field), self))

    @cached_property
    def fingerprint(self) -> str:
        return digest("\n".join([f"{u.key} {u.digest}" for u in self]).encode())

    @cached_property
    def keys(self) -> list[str]:
        return [u.key for u in self]

    @cached_property
    def speaker_ids(self) -> list[str]:
        return self.column("speaker_id")

    def audio(self) -> Array:
        return np.array([audio_number(u.digest) for u in self], np.uint64)

    @cached_property
    def seconds(self) -> list[float]:
        return [u.seconds for u in self]

    @cached_property
    def speaker_numbers(self) -> list[int]:
        """A number for each speaker under each condition and speed: what speaker normalisation treats as one."""
        numbers: dict[tuple[str, ...], int] = {}
        voices = ((u.corpus, u.speaker, u.condition, u.original and u.speed) for u in self)
        return [numbers.setdefault(voice, len(numbers)) for voice in voices]

    @cached_property
    def ratings(self) -> dict[str, list[float]]:
        """Dimension -> each utterance's rating, or NaN if it has none."""
        rated = [dict(u.dimensions) for u in self]
        return {name: [own.get(name, np.nan) for own in rated] for name in sorted(set().union(*rated))}

    @cached_property
    def shards(self) -> list["Selection"]:
        """Parts of about SHARD_SECONDS.

        A hash of each id decides where they end. A changed recording then changes its own shard, not all later ones.
        """
        shards = []
        start = 0
        seconds = 0.0
        for end, u in enumerate(self.utterances, 1):
            seconds += u.seconds
            draw = zlib.crc32(u.id.encode()) / 2**32  # uniform from 0 to 1
            ends_here = draw < u.seconds / SHARD_SECONDS and seconds > SHARD_SECONDS / 4
            if ends_here or seconds > 2 * SHARD_SECONDS or end == len(self):
                shards.append(Selection(self.utterances[start:end]))
                start = end
                seconds = 0.0
        return shards
