"""Representations: how a recording's features become one vector."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from emofactor.models.gmm import Gmm
from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Amount, Component, Count, Integer, Name, Section, Share

Units = Sequence[Sequence[int]]  # for each recording, the recordings that are scored with it


class UbmSettings(Section):
    mixtures: Annotated[Integer, Field(ge=1, le=4096)]
    growth_iterations: Count
    frames_per_gaussian: Annotated[Integer, Field(ge=10, le=10_000)]
    iterations: Count
    variance_floor: Amount
    prune: Share
    most_frames_per_gaussian: Count = 0


class SubspaceSettings(Section):
    rank: Annotated[Integer, Field(ge=1, le=1000)]
    iterations: Count


class Fitted:
    """What a representation has learnt: a UBM, and subspaces of its supervectors."""

    def __init__(self, tree: Tree, subspaces: Sequence[str] = ()) -> None:
        self.ubm = Gmm(**tree["ubm"])
        self.subspaces = {name: Subspace(tree[name]) for name in subspaces}
        if any(subspace.loadings.shape[:2] != self.ubm.means.shape for subspace in self.subspaces.values()):
            raise ValueError("its subspaces and its UBM differ in size")

    @cached_property
    def side_by_side(self) -> Subspace:
        return Subspace(np.concatenate([subspace.loadings for subspace in self.subspaces.values()], axis=2))

    def tree(self) -> Tree:
        return {"ubm": self.ubm.tree()} | {name: subspace.loadings for name, subspace in self.subspaces.items()}


class Representation(Component):
    learns: ClassVar[str] = ""  # the kind of archive that holds what it learns; empty if it learns nothing
    subspaces: ClassVar[tuple[str, ...]] = ()  # the arrays that it uses there, beside the UBM
    on_background: ClassVar[bool] = False  # it starts from the background model, and uses that model's front end
    by_speaker: ClassVar[bool] = False  # it learns from emotions, and removes what is known of the speaker
    features: Name = ""
    emphasis: Amount = 0.0

    def vectors(self, fitted: Fitted, stats: Stats, speaker: Stats, units: Units | None = None) -> Array:
        """`speaker` is all that is known of the speaker: one row, or one for each recording."""
        raise NotImplementedError

    def alone(self, fitted: Fitted, stats: Stats) -> Array:
        """The same, where nothing else is known of the speaker."""
        return self.vectors(fitted, stats, stats)

    def enrolled(self, fitted: Fitted, stats: Stats, speaker: Stats) -> Array:
        """The same, where `speaker` adds a few neutral recordings to each recording's own statistics."""
        return self.vectors(fitted, stats, speaker)
