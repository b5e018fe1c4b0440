"""Ids that Kaldi accepts: without spaces, and in one order whether they are sorted by utterance or by speaker."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from emofactor.data.utterance import Utterance

SPACE = re.compile(r"\s")
UP_TO_HYPHEN = re.compile(r"[\s\x00-\x2d]")  # in a prefix, these would sort before the hyphen that ends a shorter one


class KaldiNames(NamedTuple):
    """Our name -> Kaldi's."""

    utterances: dict[str, str]
    speakers: dict[str, str]


def kaldi_names(utterances: Collection[Utterance]) -> KaldiNames:
    """Ids stay as they are if they can. Otherwise all get their speaker as a prefix."""
    speakers = _distinct({u.speaker for u in utterances}, SPACE)
    in_order = [speakers[u.speaker] for u in sorted(utterances, key=lambda u: u.id)]
    if in_order == sorted(in_order):
        return KaldiNames({u.id: u.id for u in utterances}, speakers)
    speakers = _distinct(speakers, UP_TO_HYPHEN)
    return KaldiNames({u.id: f"{speakers[u.speaker]}-{u.id}" for u in utterances}, speakers)


def prefixed_id(utterance: Utterance) -> str:
    """Its id in a data directory whose ids have prefixes, unless two speakers' names differ only in punctuation."""
    return f"{UP_TO_HYPHEN.sub('_', utterance.speaker)}-{utterance.id}"


def _distinct(names: Iterable[str], unwanted: re.Pattern[str]) -> dict[str, str]:
    """Each name with underscores for the unwanted characters, and with more at its end if that is taken."""
    taken = set(names)
    plain = {}
    for name in sorted(taken):
        new = unwanted.sub("_", name)
        while new != name and new in taken:
            new += "_"
        taken.add(new)
        plain[name] = new
    return plain
