"""What a running job may use: workers, a progress bar, and a checkpoint."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from emofactor.arrays import Tree
from emofactor.pipeline.jobs import Stored
from emofactor.pipeline.workers import Workers
from emofactor.steps.reading import read_tree
from emofactor.store import archive

log = logging.getLogger(__name__)


@dataclass
class Context:
    output: Stored
    description: str
    workers: Workers
    show: Callable[[float], None]

    @property
    def checkpoint(self) -> Stored:
        return Stored(self.output.path.with_suffix(".checkpoint.h5"), "checkpoint", self.output.fingerprint)

    def iterate(self, updates: Sequence[Callable[[Tree], Tree]]) -> Tree:
        """Pass a state through the updates, saving it after each; a rerun goes on from the last one saved."""
        state = read_tree(self.checkpoint) if self.checkpoint.path.exists() else {}
        first = int(state.pop("updates_done", 0))
        if first:
            log.info("%s: resuming after step %d of %d", self.description, first, len(updates))
        header = archive.Header("checkpoint", self.output.fingerprint, description=self.description)
        save = partial(archive.write, self.checkpoint.path, header, durable=False)
        with ThreadPoolExecutor(1) as writer:  # the workers go on meanwhile, so an update must not change its input
            for done, update in enumerate(updates[first:], first):
                saving = writer.submit(save, state | {"updates_done": done}) if done > first else None
                state = update(state)
                if saving:
                    saving.result()
                self.show((done + 1) / len(updates))
        objectives = np.asarray(state.get("objectives", ()))
        log.info("%s: objective by iteration %s", self.description, np.round(objectives, 4).tolist())
        if any(later < earlier - 1e-4 * abs(earlier) - 1e-4 for earlier, later in pairwise(objectives)):
            log.warning("%s: the EM objective fell", self.description)
        return state

    def finish(self) -> None:
        self.checkpoint.path.unlink(missing_ok=True)
