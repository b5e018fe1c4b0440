"""A speaker's profile: sums over their neutral recordings, tied to one model."""

import os
from dataclasses import dataclass
from pathlib import Path

from emofactor.models.stats import Stats
from emofactor.store import archive
from emofactor.store.atomic import refuse_existing
from emofactor.system.parts import Summary
from emofactor.util.records import numbered, to_tree


@dataclass(frozen=True)
class Profile:
    model: str  # its fingerprint
    enrolment: list[Summary]  # for each representation: pooled statistics, or the mean vector
    recordings: int = 0  # how many it was made from; 0 if that is not known

    @classmethod
    def load(cls, path: Path) -> "Profile":
        header, tree = archive.read(path, "profile")
        enrolment = [part["mean"] if "mean" in part else Stats(**part) for part in numbered(tree)]
        return cls(header.fingerprint, enrolment, header.settings.get("recordings", 0))

    def save(self, path: str | os.PathLike[str]) -> None:
        refuse_existing(Path(path))
        parts = [part if isinstance(part, Stats) else {"mean": part} for part in self.enrolment]
        header = archive.Header("profile", self.model, {"recordings": self.recordings}, "a speaker's profile")
        archive.write(Path(path), header, to_tree(parts), private=True)  # it describes a person
