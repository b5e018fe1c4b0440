"""What a reader found: the utterances, and all problems of the list, so that the user sees them at once."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from emofactor.data.utterance import Columns, Utterance
from emofactor.util.fingerprint import fingerprint


@dataclass
class Listing:
    utterances: list[Utterance] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # shown beside the figures
    sources: list[Path] = field(default_factory=list)  # if one of these files changes, the corpus is read again
    ratings: dict[str, list[str]] = field(default_factory=dict)  # utterance id -> one label for each of its raters


@dataclass(frozen=True)
class Rejected:
    """A row, or a whole list, that gives no utterance."""

    path: str
    error: str
    columns: Columns = ()


def with_ids(utterances: list[Utterance]) -> list[Utterance]:
    """Give each utterance a unique id, from its file's name, channel and start.

    If ids repeat, all get their folders too. Any that still repeat get a hash.
    """

    def name(utterance: Utterance, stem: str) -> str:
        span = f"-{utterance.start * 1000:08.0f}" if utterance.start or utterance.end is not None else ""
        side = "" if utterance.channel is None else f"-ch{utterance.channel + 1}"
        return re.sub(r"[\s\x00-\x1f\ud800-\udfff]+", "_", stem) + side + span

    ids = [name(u, Path(u.path).stem) for u in utterances]
    if len(set(ids)) < len(ids):
        top = os.path.commonpath([os.path.dirname(u.path) for u in utterances])
        ids = [name(u, os.path.splitext(os.path.relpath(u.path, top))[0]) for u in utterances]
    repeats = Counter(ids)
    return [
        u._replace(id=key if repeats[key] == 1 else f"{key}-{fingerprint(u.path, u.start, u.end)[:8]}")
        for u, key in zip(utterances, ids, strict=True)
    ]
