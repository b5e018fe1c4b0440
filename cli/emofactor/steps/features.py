"""Stage 1: the features of one shard."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.audio import AudioError
from emofactor.audio.load import heard
from emofactor.errors import UserError
from emofactor.features import embeddings, front_end
from emofactor.pipeline.selection import Selection
from emofactor.steps.context import Context


def extract(context: Context, shard: Selection, settings: Settings, seed: int) -> Tree:
    def signals() -> Iterator[Array]:  # one at a time, so that each is still in the processor's cache
        for utterance in shard:
            try:
                yield heard(utterance, seed)
            except AudioError as error:
                raise UserError(f"{utterance.where}: {error}") from error

    return _packed(shard, front_end(settings["type"]).extract(signals(), settings))


def import_embeddings(context: Context, shard: Selection, settings: Settings, rows: list[int]) -> Tree:
    return _packed(shard, embeddings.read(Path(settings["path"]), rows))


def _packed(shard: Selection, features: list[Array]) -> Tree:
    if features[0].ndim == 1:
        return {"utterances": shard.column("id"), "vectors": np.array(features)}
    offsets = np.cumsum([0, *map(len, features)])
    return {"utterances": shard.column("id"), "frames": np.concatenate(features), "offsets": offsets}
