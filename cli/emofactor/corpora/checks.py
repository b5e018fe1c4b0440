"""What would spoil an experiment on a corpus, and how a copy differs from the published set."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from emofactor.data.utterance import Utterance
from emofactor.tables import dimensions
from emofactor.util.arrays import Settings
from emofactor.util.text import tidy

MIN_CLASS_RECORDINGS = 4
MAX_CLASSES = 100
MAX_LABEL_LENGTH = 200
UNDECODED_BYTE = re.compile(r"[\ud800-\udfff]")  # Python keeps such bytes of a file's name as surrogates


def listing_problems(utterances: list[Utterance], labelled: bool) -> Iterator[str]:
    """What is missing from the list, or could not be written to a data directory."""
    rated = labelled and dimensions.only_rated(utterances)
    required = ["speaker"]
    if labelled and not rated:
        required.append("emotion")
    if labelled:  # if one utterance has a language or a split, all need one
        required += [field for field in ("language", "split") if any(getattr(u, field) for u in utterances)]
    for u in utterances:
        if rated and not u.dimensions:
            yield f"{u.where}: it has no rating"
        for field in required:
            if not getattr(u, field):
                yield f"{u.where}: it has no {field}"
            elif len(getattr(u, field)) > MAX_LABEL_LENGTH:
                yield f"{u.where}: its {field} is longer than {MAX_LABEL_LENGTH} characters"
        if not u.command_folder and (u.path.endswith("|") or "\n" in u.path or "\r" in u.path):
            yield f"{tidy(u.path)}: a file's name cannot hold a line break or end in '|'; rename it"
        if UNDECODED_BYTE.search(u.path):
            yield f"{u.path!a}: its name is not UTF-8; rename it"


def training_problems(utterances: list[Utterance]) -> Iterator[str]:
    """The classes and dimensions that have too little data to be learnt."""
    yield from dimensions.problems(utterances)
    if dimensions.only_rated(utterances):
        return
    classes = defaultdict(list)
    for u in utterances:
        if not u.original:
            classes[u.emotion].append(u.speaker)
    classes.pop("", None)
    if not 2 <= len(classes) <= MAX_CLASSES:
        yield f"it has {len(classes)} emotion class(es); from 2 to {MAX_CLASSES} can be learnt"
        return
    for emotion, speakers in sorted(classes.items()):
        if len(speakers) < MIN_CLASS_RECORDINGS:
            yield (
                f"class '{emotion}' is too small to learn: {len(speakers)} recording(s),"
                f" and the least is {MIN_CLASS_RECORDINGS}"
            )
        if len(set(speakers)) == 1:
            yield f"class '{emotion}' has only one speaker, '{speakers[0]}', so it cannot be told from that speaker"


def twin_problems(utterances: list[Utterance]) -> Iterator[str]:
    """Identical audio under two labels, or where it could fall on both sides of a fold."""
    first: dict[str, Utterance] = {}
    for u in utterances:
        twin = first.setdefault(u.digest, u)
        if u.digest and twin is not u:
            if twin.emotion != u.emotion:
                yield (
                    "conflicting labels:"
                    f" {twin.where} ('{twin.emotion}') and {u.where} ('{u.emotion}') are identical audio"
                )
            if (twin.speaker, twin.split) != (u.speaker, u.split):
                yield f"identical audio on both sides of a fold: {twin.where} and {u.where}"


def differences_from_published(utterances: list[Utterance], published: Settings) -> list[str]:
    """A note if this copy lacks the counts or the length that conf/corpora.yaml gives."""
    differences = []
    if published["recordings"] and Counter(u.emotion for u in utterances) != published["recordings"]:
        expected = sum(published["recordings"].values())
        if len(utterances) == expected:
            differences.append("other labels")
        else:
            differences.append(f"{len(utterances)} recordings, not {expected}")
    seconds = sum(u.seconds for u in utterances)
    if published["seconds"] and abs(seconds / published["seconds"] - 1) > 0.01:
        differences.append(f"{seconds / 60:.1f} minutes, not {published['seconds'] / 60:.1f}")
    if not differences:
        return []
    return [f"This is not the published {published['title']}: it has {' and '.join(differences)}"]
