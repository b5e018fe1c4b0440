"""The options of a run, which its work directory keeps for the stages and for the next run."""

import os
from dataclasses import dataclass, field

from emofactor.store.workdir import WorkDir

USUAL_MODEL = "general"


@dataclass
class Options:
    corpus: str = ""
    model: str = USUAL_MODEL  # a file, or the name of a packaged model
    columns: dict[str, str] = field(default_factory=dict)  # our name -> the table's heading
    pattern: str = ""
    # For one run only:
    week: str | None = None  # the ISO date on which it ends
    marks: list[str] = field(default_factory=list)

    @property
    def channel(self) -> int | None:
        """The client's in every call, if --column gives a side in place of a heading."""
        return {"left": 1, "right": 2}.get(self.columns.get("channel", "").lower())

    @classmethod
    def load(cls, work: WorkDir) -> "Options":
        """A table or a model that was moved together with the work directory is followed."""
        saved = work.recall("calls") or {}
        origin = saved.pop("root", str(work.root))
        options = cls(**saved)
        options.corpus = work.followed(options.corpus, origin)
        if os.path.isabs(options.model):
            options.model = work.followed(options.model, origin)
        return options

    def save(self, work: WorkDir) -> None:
        work.remember("calls", vars(self) | {"root": str(work.root)})
