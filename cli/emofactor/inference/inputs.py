"""The recordings that files, folders and lists on a command line stand for."""

from collections.abc import Iterator
from pathlib import Path

from emofactor.corpora import datadir, table
from emofactor.corpora.files import audio_files, resolve
from emofactor.corpora.listing import Listing
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError
from emofactor.text import read_text


def expand(argument: str, allow_pipes: bool) -> Iterator[Utterance | str]:
    """Utterances, and a message for each thing that is wrong."""
    try:
        listing = _listing(argument, allow_pipes)
    except UserError as error:
        listing = Listing(problems=[str(error)])
    except OSError as error:
        listing = Listing(problems=[f"{argument}: {error.strerror}"])
    yield from listing.problems
    yield from listing.utterances
    if not listing.problems and not listing.utterances:
        yield f"{argument}: it holds no recordings"


def _listing(argument: str, allow_pipes: bool) -> Listing:
    path = Path(argument)
    if datadir.is_datadir(path) or path.name == "wav.scp":
        return datadir.read(path if path.is_dir() else path.parent, allow_pipes)
    if path.is_dir():
        return Listing([Utterance("", str(file), "") for file in audio_files(path)])
    if path.suffix.lower() not in table.SUFFIXES:
        return Listing([Utterance("", argument, "")])
    try:
        return table.read(path, required=())
    except table.NoHeaderError:
        if path.suffix.lower() in table.SPREADSHEETS:
            raise
        return Listing(
            [Utterance("", resolve(line, path.parent), "") for line in read_text(path).split("\n") if line.strip()]
        )
