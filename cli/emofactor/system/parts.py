"""From speech to a vector: a front end, then a representation. A system may fuse several such parts."""

from dataclasses import dataclass

from emofactor.features import FrontEnd
from emofactor.features.pooling import pool
from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation
from emofactor.util.arrays import Array

Summary = Array | Stats  # of any amount of speech: a front end's own vector, or the statistics of its frames


@dataclass(frozen=True)
class Part:
    front_end: FrontEnd
    representation: Representation
    fitted: Fitted | None  # None where the front end's own vector is used

    def summarise(self, signal: Array) -> Summary:
        """Frames become statistics at once, so that memory does not grow with a recording."""
        features = self.front_end.extract([signal])
        return Stats.of(self.fitted.ubm, features) if self.fitted else features[0]

    def vector(self, summary: Summary, enrolled: Summary | None = None) -> Array:
        """(1, value). Emotion factors can also use the statistics of the speaker's neutral speech."""
        if not isinstance(summary, Stats):
            return summary[None]
        assert self.fitted
        if isinstance(enrolled, Stats):
            return self.representation.enrolled(self.fitted, summary, enrolled + summary)
        return self.representation.alone(self.fitted, summary)


@dataclass(frozen=True)
class Embedding:
    """What a system's parts make of some speech. The sum of two embeddings is that of all their speech."""

    summaries: list[Summary]  # one for each part
    samples: int

    def __add__(self, other: "Embedding") -> "Embedding":
        pairs = zip(self.summaries, other.summaries, strict=True)
        lengths = [self.samples, other.samples]
        return Embedding([pool(pair, lengths) for pair in pairs], self.samples + other.samples)
