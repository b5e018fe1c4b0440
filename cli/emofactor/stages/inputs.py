"""Reading the inputs that several stages share, and checking that they belong together."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emofactor.models.gmm import Gmm
from emofactor.models.posteriors import Aligner
from emofactor.models.speaker_norm import rows_by
from emofactor.models.stats import Stats
from emofactor.representations import Fitted
from emofactor.store import archive
from emofactor.store.exchange import WITH_UBM
from emofactor.store.rows import NO_AUDIO, Rows
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state

FEATURES = "feature_settings"  # every archive passes on the settings of the front end behind it


@dataclass(frozen=True)
class Trained:
    """An archive that holds a UBM."""

    path: Path
    header: archive.Header
    fitted: Fitted
    trained_on: Array

    @classmethod
    def read(cls, path: Path, subspaces: Sequence[str] = ()) -> "Trained":
        header, tree = archive.read(path, *WITH_UBM)
        lacking = {"ubm", *subspaces} - tree.keys()
        if lacking:
            raise UserError(f"{path} is an archive of kind '{header.kind}', and has no '{min(lacking)}'")
        try:
            return cls(path, header, Fitted(tree, subspaces), tree.get("trained_on", NO_AUDIO))
        except (TypeError, ValueError) as error:
            raise UserError(f"{path} cannot be used: {error}") from error

    @property
    def ubm_settings(self) -> Settings:
        """How its UBM was trained, as far as the archive tells."""
        stated = self.header.settings.get("settings" if self.header.kind == "ubm" else "ubm_settings", {})
        return stated | {"mixtures": len(self.fitted.ubm.weights)}

    def frames(self, source: Path, keys: list[str] | None) -> Rows:
        rows = Rows.of(source, keys, "features")
        same_features(self.path, self.header.settings, source, rows.settings)
        if rows.shapes.get("frames") != self.fitted.ubm.means.shape[1:]:
            raise UserError(f"{source} does not hold frames of the width that {self.path} was trained on")
        return rows

    def stats(self, source: Path, keys: list[str] | None) -> Rows:
        rows = Rows.of(source, keys, "stats")
        own = digest_of(self.fitted.ubm)
        if rows.settings.get("ubm", own) != own or rows.shapes.get("first") != self.fitted.ubm.means.shape:
            raise UserError(f"{source} holds statistics of another UBM than the one in {self.path}")
        return rows

    def features_of(self, rows: Rows) -> Settings:
        return {FEATURES: rows.settings.get(FEATURES) or self.header.settings.get(FEATURES)}


def cache_key(rows: Rows) -> Hashable:
    """Names these rows of these very files."""
    return tuple((part.path, file_state(part.path)) for part in rows.archives), tuple(rows.keys)


def digest_of(ubm: Gmm) -> str:
    return archive.tree_digest(ubm.tree())


def same_features(first: Path, first_settings: Settings, second: Path, second_settings: Settings) -> None:
    """An archive of a user's own program may not say what its features are."""
    ours = first_settings.get(FEATURES)
    theirs = second_settings.get(FEATURES)
    if ours and theirs and (name := first_difference(ours, theirs)):
        raise UserError(
            f"{first} and {second} are of different features: {name} is {ours.get(name)} and {theirs.get(name)}"
        )


def first_difference(ours: Settings, theirs: Settings) -> str:
    """The name of a setting that differs, if any. One that an earlier release did not have was off."""
    return next((name for name in ours | theirs if ours.get(name, False) != theirs.get(name, False)), "")


def audio_of(rows: Rows, *inherited: Array) -> Array:
    """The digests of all audio that a model of these rows has learnt from."""
    return np.setdiff1d(np.concatenate([rows.index()["audio"], *rows.trained_on(), *inherited]), np.uint64(0))


def read_stats(rows: Rows) -> Stats:
    return Stats(rows.table("zero"), rows.table("first"))


def aligned(ubm: Gmm, frames: Rows) -> Stats:
    recordings = (recording for block in frames.long_blocks(ubm.means.size) for recording in block.frames())
    return Stats(*Aligner(ubm).statistics(recordings, len(frames)))


def pooled(stats_of: Callable[[Rows], Stats], rows: Rows, groups: Sequence[int], count: int) -> Stats:
    """The statistics of `count` groups, read a block at a time."""
    total = None
    for block in rows.block_ranges():
        members = rows_by(groups[row] for row in block)
        part = stats_of(rows.take(block)).pool(members)
        targets = [groups[block[rows_of[0]]] for rows_of in members]
        if total is None:
            total = Stats(np.zeros((count, *part.zero.shape[1:])), np.zeros((count, *part.first.shape[1:])))
        total.zero[targets] += part.zero
        total.first[targets] += part.first
    assert total is not None
    return total
