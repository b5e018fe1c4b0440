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
    """A data directory, a table, Common Voice, LibriSpeech, or a folder with a folder for each speaker."""
    if datadir.is_datadir(path):
        listing = datadir.read(path, allow_pipes)
    elif path.is_file():
        listing = table.read(path, required=(), renaming=columns or {})
    elif not (listing := commonvoice.read(path)).utterances:
        listing = librispeech.read(path)
        if listing.notes or not listing.utterances:
            listing = _speaker_folders(path)
    if alone := sum(not u.speaker for u in listing.utterances):
        listing.notes.append(f"{alone} recordings name no speaker, so each counts as a speaker of its own")
    listing.utterances = one_spelling(
        [u._replace(speaker=u.speaker or u.id, emotion="", split="") for u in listing.utterances]
    )
    return listing


def _speaker_folders(root: Path) -> Listing:
    folders = {path: path.relative_to(root).parts[:-1] for path in audio_files(root)}
    level = 0
    while len({parts[level : level + 1] for parts in folders.values()}) == 1 and next(iter(folders.values()))[level:]:
        level += 1  # a lone folder, such as wav/, is not a speaker
    return Listing(
        with_ids(
            [Utterance("", str(path), tidy("".join(parts[level : level + 1]))) for path, parts in folders.items()]
        ),
        notes=passed_over(root),
    )


def across_speakers(utterances: list[Utterance], seed: int) -> Iterator[Utterance]:
    """A seeded order that takes one recording of every speaker before a second of any."""
    speakers = defaultdict(list)
    for utterance in sorted(utterances, key=lambda u: fingerprint(seed, u.id)):
        speakers[utterance.speaker].append(utterance)
    return (utterance for turn in zip_longest(*speakers.values()) for utterance in turn if utterance)


def sample_hours(utterances: list[Utterance], hours: float, seed: int) -> list[Utterance]:
    import soundfile

    chosen, seconds = [], 0.0
    for utterance in across_speakers(utterances, seed):
        chosen.append(utterance)
        try:
            seconds += soundfile.info(utterance.path).duration
        except soundfile.LibsndfileError:
            continue  # validation names it
        if seconds >= hours * 3600:
            break
    return chosen
