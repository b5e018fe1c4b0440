"""The recordings that files, folders and lists on a command line stand for."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from emofactor.corpora import datadir, table
from emofactor.corpora.files import audio_files, passed_over, resolve
from emofactor.corpora.listing import Listing
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError
from emofactor.text import read_text

log = logging.getLogger(__name__)


def expand(argument: str, allow_pipes: bool) -> Iterator[Utterance | str]:
    """Utterances, and a message for each thing that is wrong."""
    try:
        listing = _listing(argument, allow_pipes)
    except UserError as error:
        listing = Listing(problems=[str(error)])
    except OSError as error:
        listing = Listing(problems=[f"{argument}: {error.strerror}"])
    for note in listing.notes:
        log.warning("%s", note)
    yield from listing.problems
    yield from listing.utterances
    if not listing.problems and not listing.utterances:
        yield f"{argument}: it holds no recordings"


def require_one_speaker(entries: Iterable[Utterance | str]) -> None:
    if len(speakers := {u.speaker.casefold() for u in entries if not isinstance(u, str)} - {""}) > 1:
        raise UserError(f"a profile is one speaker's, but the list names {len(speakers)}")


def _listing(argument: str, allow_pipes: bool) -> Listing:
    path = Path(argument)
    if datadir.is_datadir(path):
        return datadir.read(path, allow_pipes)
    if path.is_dir():
        return Listing([Utterance("", str(file), "") for file in audio_files(path)], notes=passed_over(path))
    if path.suffix.lower() not in table.SUFFIXES:
        return Listing([Utterance("", argument, "")])
    try:
        return table.read(path, required=())
    except table.NoHeaderError:
        if path.suffix.lower() in table.SPREADSHEETS:
            raise
    listing = Listing()
    for line in filter(str.strip, read_text(path).split("\n")):
        try:
            listing.utterances.append(Utterance("", resolve(line, path.parent), ""))
        except UserError as error:
            listing.problems.append(str(error))
    return listing
