"""A speaker's profile: sums over their neutral recordings, tied to one model."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emofactor.models.stats import Stats
from emofactor.store import archive
from emofactor.store.atomic import refuse_existing
from emofactor.util.arrays import Array, Tree


@dataclass(frozen=True)
class Profile:
    model: str  # its fingerprint
    parts: Tree  # for each representation: pooled statistics, or the mean vector

    @classmethod
    def of(cls, model: str, observed: list[list[Array | Stats]]) -> "Profile":
        """`observed` is (recording, representation)."""
        parts: Tree = {}
        for index, recordings in enumerate(zip(*observed, strict=True)):
            if isinstance(recordings[0], Stats):
                pooled = Stats.joined(recordings).pool([range(len(recordings))])
                parts[str(index)] = {"zero": pooled.zero, "first": pooled.first}
            else:
                parts[str(index)] = {"mean": np.concatenate(recordings).mean(axis=0)}
        return cls(model, parts)

    @classmethod
    def load(cls, path: Path) -> "Profile":
        header, parts = archive.read(path, "profile")
        return cls(header.fingerprint, parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        refuse_existing(Path(path))
        archive.write(Path(path), archive.Header("profile", self.model, description="a speaker's profile"), self.parts)
