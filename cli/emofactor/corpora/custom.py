"""A user's own corpus, in any of its three forms, with its labels tidied and mapped."""

from pathlib import Path

from emofactor.arrays import Settings
from emofactor.corpora import datadir, folder, table
from emofactor.corpora.listing import Listing
from emofactor.corpora.utterance import SPLIT_NAMES, Utterance
from emofactor.errors import unknown
from emofactor.text import label


def read(path: Path, settings: Settings, allow_pipes: bool) -> Listing:
    if datadir.is_datadir(path):
        listing = datadir.read(path, allow_pipes)
    else:
        listing = folder.read(path, settings) if path.is_dir() else table.read(path)
    mapping = {name: label(target) for name, target in settings["mapping"].items()}
    found = {u.emotion for u in listing.utterances}
    listing.notes += [f"labels.mapping has an {unknown('label', name, found)}" for name in mapping if name not in found]
    listing.utterances = [
        u._replace(emotion=mapping.get(u.emotion, u.emotion), split=SPLIT_NAMES.get(u.split, u.split))
        for u in one_spelling(listing.utterances)
    ]
    return listing


def one_spelling(utterances: list[Utterance]) -> list[Utterance]:
    """'Anna' and 'anna' are one speaker: apart, she would be on both sides of a fold."""
    spellings = {name.casefold(): name for name in sorted({u.speaker for u in utterances}, reverse=True)}
    return [u._replace(speaker=spellings[u.speaker.casefold()]) for u in utterances]
