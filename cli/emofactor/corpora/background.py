"""Speech without emotion labels, and seeded samples of large corpora."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from emofactor.corpora import commonvoice, librispeech
from emofactor.corpora.custom import one_spelling
from emofactor.data import datadir
from emofactor.data.files import audio_files, passed_over
from emofactor.data.listing import Listing, with_ids
from emofactor.data.utterance import Utterance
from emofactor.tables import table
from emofactor.tables.columns import Renaming
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import tidy


def read(path: Path, allow_pipes: bool, columns: Renaming | None = None) -> Listing:
    """Read a data directory, a table, Common Voice, LibriSpeech, or a folder with a folder for each speaker."""
    listing = _in_any_form(path, allow_pipes, columns or {})
    nameless = sum(not u.speaker for u in listing.utterances)
    if nameless:
        listing.notes.append(f"{nameless} recordings name no speaker, so each counts as a speaker of its own")
    unlabelled = [u._replace(speaker=u.speaker or u.id, emotion="", split="") for u in listing.utterances]
    listing.utterances = one_spelling(unlabelled)
    return listing


def _in_any_form(path: Path, allow_pipes: bool, columns: Renaming) -> Listing:
    if datadir.is_datadir(path):
        return datadir.read(path, allow_pipes)
    if path.is_file():
        return table.read(path, required=(), renaming=columns)
    listing = commonvoice.read(path)
    if listing.utterances:
        return listing
    listing = librispeech.read(path)
    if listing.utterances and not listing.notes:  # a note means that some audio is not LibriSpeech's
        return listing
    return _speaker_folders(path)


def _speaker_folders(root: Path) -> Listing:
    """The speaker is the first folder in which the files' paths differ. A lone one, such as wav/, is passed over."""
    folders = {path: path.relative_to(root).parts[:-1] for path in audio_files(root)}
    level = 0
    for names in zip(*folders.values(), strict=False):
        if len(set(names)) > 1:
            break
        level += 1
    utterances = [
        Utterance(id="", path=str(path), speaker=tidy(parts[level]) if level < len(parts) else "")
        for path, parts in folders.items()
    ]
    return Listing(with_ids(utterances), notes=passed_over(root))


def across_speakers(utterances: list[Utterance], seed: int) -> Iterator[Utterance]:
    """A seeded order that takes one recording of every speaker before a second of any."""
    speakers = defaultdict(list)
    for utterance in sorted(utterances, key=lambda u: fingerprint(seed, u.id)):
        speakers[utterance.speaker].append(utterance)
    rounds = zip_longest(*speakers.values())
    return (utterance for one_of_each in rounds for utterance in one_of_each if utterance)


def sample_hours(utterances: list[Utterance], hours: float, seed: int) -> list[Utterance]:
    """A seeded sample of about this length, spread over the speakers."""
    import soundfile

    chosen = []
    seconds = 0.0
    for utterance in across_speakers(utterances, seed):
        chosen.append(utterance)
        try:
            seconds += soundfile.info(utterance.path).duration
        except soundfile.LibsndfileError:
            continue  # validation reports the file
        if seconds >= hours * 3600:
            break
    return chosen
