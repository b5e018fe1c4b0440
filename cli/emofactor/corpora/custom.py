"""A user's own corpus: a table, folders or a data directory. Its labels are tidied and mapped."""

import re
from pathlib import Path

from emofactor.corpora import folder
from emofactor.data import copies, datadir
from emofactor.data.listing import Listing
from emofactor.data.utterance import SPLIT_NAMES, Utterance
from emofactor.tables import dimensions, raters, table
from emofactor.tables.columns import Renaming
from emofactor.util.arrays import Settings
from emofactor.util.errors import unknown
from emofactor.util.text import label

TEST_SPLIT = re.compile(r"test[ _-]?[0-9]+|eval(uation)?")  # such as MSP-Podcast's Test1 and Test2


def read(path: Path, settings: Settings, allow_pipes: bool, columns: Renaming | None = None) -> Listing:
    """`settings` are those of the labels. `columns` maps our names to the headings of a table."""
    if datadir.is_datadir(path):
        listing = datadir.read(path, allow_pipes)
    elif path.is_dir():
        listing = folder.read(path, settings)
    else:
        listing = table.read(path, renaming=columns or settings.get("columns", {}))

    mapping = {name: label(target) for name, target in settings["mapping"].items()}
    found = {u.emotion for u in listing.utterances}.union(*listing.ratings.values()) - {""}
    listing.notes += [f"labels.mapping has an {unknown('label', name, found)}" for name in mapping if name not in found]
    nameless = sum(label(u.speaker) == "unknown" for u in listing.utterances)  # as in MSP-Podcast
    if nameless:
        listing.notes.append(f"{nameless} recordings have the speaker 'unknown', and count as one speaker's")
    splits = _split_names({u.split for u in listing.utterances})
    listing.utterances = [
        u._replace(emotion=mapping.get(u.emotion, u.emotion), split=splits.get(u.split, u.split))
        for u in listing.utterances
    ]
    listing.ratings = {key: [mapping.get(one, one) for one in labels] for key, labels in listing.ratings.items()}
    dimensions.take_from_labels(listing)
    raters.settle(listing)
    copies.settle(listing)
    listing.utterances = one_spelling(listing.utterances)
    listing.notes += dimensions.gaps(listing.utterances)
    return listing


def _split_names(found: set[str]) -> dict[str, str]:
    """Map the names of splits to train and test. Without a training split, 'test1' and 'test2' stay folds."""
    if "train" not in map(SPLIT_NAMES.get, found):
        return SPLIT_NAMES
    return SPLIT_NAMES | dict.fromkeys(filter(TEST_SPLIT.fullmatch, found), "test")


def one_spelling(utterances: list[Utterance]) -> list[Utterance]:
    """Give 'Anna' and 'anna' one spelling. As two speakers, she could be on both sides of a fold."""
    spellings = {name.casefold(): name for name in sorted({u.speaker for u in utterances}, reverse=True)}
    return [u._replace(speaker=spellings[u.speaker.casefold()]) for u in utterances]
