"""What a back end is told of its training rows."""

from dataclasses import dataclass

from emofactor.util.arrays import Array

NO_LABEL = -1


@dataclass(frozen=True)
class Origins:
    """Where each row comes from. Only a back end that learns across corpora needs this."""

    corpora: Array  # names
    speakers: Array  # names, which no two corpora share
    recordings: Array  # names; a degraded copy has that of its original
    conditions: Array  # `clean`, or the kind of copy
    votes: Array  # the class that listeners heard, or NO_LABEL
    columns: Array  # not by row: the columns of a vector that carry over from corpus to corpus


@dataclass(frozen=True)
class Examples:
    labels: Array  # classes count from 0 without gaps; NO_LABEL marks ordinary speech, if there are origins
    neutral: int | None = None  # the number of the neutral class
    origins: Origins | None = None

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1
