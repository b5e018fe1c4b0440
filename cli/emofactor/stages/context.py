"""What a running job may use (workers, a progress bar, a checkpoint), and what it returns."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emofactor.store import archive
from emofactor.util.arrays import Settings, Tree
from emofactor.util.cache import Cache
from emofactor.util.workers import Item, Workers

AHEAD = 3  # results that may wait to be written

log = logging.getLogger(__name__)


class Product(NamedTuple):
    description: str
    settings: Settings
    tree: Tree
    blocks: Iterable[Tree] = ()  # arrays that come a few rows at a time


@dataclass
class Context:
    output: Path
    fingerprint: str
    workers: Workers
    show: Callable[[float], object]
    cache: Cache = field(default_factory=Cache)  # shared with other jobs of this worker

    @property
    def checkpoint(self) -> Path:
        return self.output.with_name(f".{self.output.name}.checkpoint")

    def map(self, function: Callable[[Item], Any], items: Sequence[Item]) -> Iterator[Any]:
        for done, result in enumerate(self.workers.map(function, items, AHEAD), 1):
            yield result
            self.show(done / len(items))

    def iterate(self, updates: Sequence[Callable[[Tree], Tree]]) -> Tree:
        """Pass a state through the updates, saving it after each. A rerun goes on from the last one saved."""
        header = archive.Header("checkpoint", self.fingerprint)

        def save(state: Tree) -> None:
            archive.write(self.checkpoint, header, state, durable=False)

        state = {}
        if self.checkpoint.exists() and archive.read_header(self.checkpoint) == header:
            state = archive.read(self.checkpoint)[1]
        first = int(state.pop("updates_done", 0))
        if first:
            log.info("%s: resuming after step %d of %d", self.output, first, len(updates))
        with ThreadPoolExecutor(1) as writer:  # the workers go on meanwhile, so an update must not change its input
            for done, update in enumerate(updates[first:], first):
                saving = writer.submit(save, state | {"updates_done": done}) if done > first else None
                state = update(state)
                if saving:
                    saving.result()
                self.show((done + 1) / len(updates))
        objectives = np.asarray(state.get("objectives", ()))
        log.info("%s: objective by iteration %s", self.output, np.round(objectives, 4).tolist())
        if any(later < earlier - 1e-4 * abs(earlier) - 1e-4 for earlier, later in pairwise(objectives)):
            log.warning("%s: the EM objective fell", self.output)
        return state

    def finish(self) -> None:
        self.checkpoint.unlink(missing_ok=True)
