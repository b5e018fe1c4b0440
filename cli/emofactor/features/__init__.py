"""Front ends: frames, or one vector, for each recording. A new one is a file here and an entry in conf/systems.yaml."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from emofactor.audio import AudioError
from emofactor.data.utterance import Utterance
from emofactor.features.pooling import pooled
from emofactor.util.arrays import Array
from emofactor.util.cache import Cache
from emofactor.util.component import Component
from emofactor.util.errors import UserError


class FrontEnd(Component):
    framed: ClassVar[bool] = False  # it gives (frame, feature), not a vector
    from_audio: ClassVar[bool] = True
    threads: ClassVar[bool] = False  # its workers must share one process, as for a large network

    def extract(self, signals: Iterable[Array]) -> list[Array]:
        """For each conditioned signal at 16 kHz."""
        raise NotImplementedError

    def of_utterances(self, utterances: list[Utterance], seed: int, cache: Cache) -> list[Array]:
        from emofactor.data.load import load_windows

        def recordings() -> Iterator[list[Array]]:  # one at a time, so that each is still in the processor's cache
            for utterance in utterances:
                try:
                    yield load_windows(utterance, seed, cache, self.takes_pauses())
                except AudioError as error:
                    raise UserError(f"{utterance.where}: {error}") from error

        return pooled(self.extract, recordings())

    def takes_pauses(self) -> bool:
        """Whether the stages give it whole utterances, and not only their speech."""
        return False

    def fetch(self) -> None:
        """Download and load its network, if it has one."""

    def width(self) -> int:
        """About how many values a frame or a vector has, for the check of disk space."""
        return 4_096

    def portable_columns(self, width: int) -> Array:
        """Those of a vector that carry over from corpus to corpus."""
        return np.arange(width)

    def anchored(self, folder: Path) -> Self:
        """With its relative paths starting at the folder of a settings file."""
        return self

    def pinned(self) -> Self:
        """With everything that could change, such as a network's revision, written out."""
        return self

    def files(self) -> list[Path]:
        """The user's files that its output depends on."""
        return []

    def credit(self) -> str:
        """What a report must say of it."""
        return ""
