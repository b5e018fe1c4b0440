"""The recordings that files, folders and lists on a command line stand for."""

import hashlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from emofactor.audio import AudioError
from emofactor.audio.decode import open_stream
from emofactor.data import datadir
from emofactor.data.files import audio_files, passed_over
from emofactor.data.listing import Rejected
from emofactor.data.utterance import Utterance
from emofactor.tables import sheets, table
from emofactor.tables.columns import Renaming, how_to_set
from emofactor.tables.names import Finder
from emofactor.util.errors import UserError
from emofactor.util.text import read_text

Entry = Utterance | Rejected

log = logging.getLogger(__name__)


def expand(argument: str, allow_pipes: bool, renaming: Renaming | None = None) -> list[Entry]:
    """At least one entry: utterances, and a message for each thing that is wrong."""
    try:
        entries, notes = _entries(argument, allow_pipes, renaming or {})
    except UserError as error:
        return [Rejected(argument, str(error))]
    except OSError as error:
        return [Rejected(argument, f"{argument}: {error.strerror}")]
    for note in notes:
        log.warning("%s", note)
    return entries or [Rejected(argument, f"{argument}: it holds no recordings")]


def require_one_speaker(entries: Iterable[Entry]) -> None:
    if len(speakers := {u.speaker.casefold() for u in entries if isinstance(u, Utterance)} - {""}) > 1:
        raise UserError(f"a profile is one speaker's, but the list names {len(speakers)}")


def distinct(recordings: Iterable[Utterance]) -> list[Utterance]:
    """Each sound once, under whatever names it was given."""
    first: dict[object, Utterance] = {}
    for u in recordings:
        if (key := _sound(u)) in first:
            if u.emotion != first[key].emotion:
                raise UserError(f"{u.where} is the same audio as {first[key].where}, with another label")
            log.warning("%s is the same audio as %s, and counts once", u.where, first[key].where)
        first.setdefault(key, u)
    return list(first.values())


def _sound(u: Utterance) -> object:
    digest = hashlib.sha256()
    try:
        with open_stream(u.path, u.command_folder) as stream:
            position = round(u.start * stream.rate)
            end = None if u.end is None else round(u.end * stream.rate)
            for block in stream.blocks(position):
                part = block if end is None else block[: end - position]
                digest.update((part if u.channel is None else part[:, u.channel : u.channel + 1]).tobytes())
                position += len(block)
                if end is not None and position >= end:
                    break
    except AudioError:
        return object()  # like no other; whoever reads it tells what is wrong
    return digest.digest() if digest.digest() != hashlib.sha256().digest() else object()


def _entries(argument: str, allow_pipes: bool, renaming: Renaming) -> tuple[list[Entry], list[str]]:
    path = Path(argument)
    if datadir.is_datadir(path):
        listing = datadir.read(path, allow_pipes)
        return [*(Rejected(argument, problem) for problem in listing.problems), *listing.utterances], listing.notes
    if path.is_dir():
        return [Utterance("", str(file), "") for file in audio_files(path)], passed_over(path)
    if path.suffix.lower() not in sheets.SUFFIXES:
        return [Utterance("", argument, "")], []
    try:
        return table.read_rows(path, renaming)
    except sheets.NoHeaderError as error:
        no_header = UserError(f"{error}; name that column with {how_to_set('path', 'HEADING')}")
    if path.suffix.lower() not in sheets.PLAIN or renaming.get("path"):
        raise no_header
    entries, notes = _plain_list(path)
    if all(isinstance(u, Utterance) and _is_row(u.path) for u in entries) and entries:
        raise no_header
    return entries, notes


def _plain_list(path: Path) -> tuple[list[Entry], list[str]]:
    entries, notes, finder = list[Entry](), list[str](), Finder(path)
    for line in filter(str.strip, read_text(path, notes.append).split("\n")):
        try:
            entries.append(Utterance("", finder.find(line), ""))
        except UserError as error:
            entries.append(Rejected(line, str(error)))
    return entries, notes


def _is_row(line: str) -> bool:
    return any(mark in line for mark in sheets.SEPARATORS) and not os.path.exists(line)
