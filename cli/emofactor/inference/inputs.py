"""The recordings that files, folders and lists on a command line stand for."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from emofactor.data import copies, datadir
from emofactor.data.files import audio_files, passed_over
from emofactor.data.listing import Listing, Rejected
from emofactor.data.utterance import Utterance
from emofactor.inference import batch
from emofactor.tables import dimensions, sheets, table
from emofactor.tables.columns import Renaming, how_to_set
from emofactor.tables.names import Finder
from emofactor.util.errors import UserError, raise_all
from emofactor.util.text import read_text

Entry = Utterance | Rejected
NO_LABEL = ("na", "n/a", "-", "?")  # in lower case, as tables give their labels
MARK_COLUMNS = {"mark", "recording"}  # of the table that the calls' page saves

log = logging.getLogger(__name__)


def expand(
    argument: str, allow_pipes: bool, renaming: Renaming | None = None, channel: int | None = None
) -> list[Entry]:
    """At least one entry: utterances, and a message for each thing that is wrong. A `channel` (from 1) is for all."""
    try:
        entries, notes = _entries(argument, allow_pipes, renaming or {})
    except UserError as error:
        return [Rejected(argument, str(error))]
    except OSError as error:
        return [Rejected(argument, f"{argument}: {error.strerror}")]
    for note in notes:
        log.warning("%s", note)
    if channel:
        entries = [entry._replace(channel=channel - 1) if isinstance(entry, Utterance) else entry for entry in entries]
    return entries or [Rejected(argument, f"{argument}: it holds no recordings")]


def labelled(
    arguments: Iterable[str],
    allow_pipes: bool,
    renaming: Renaming,
    channel: int | None,
    config: Path | None,
    failure: str,
) -> list[Utterance]:
    """All of the recordings, with their labels mapped as `config` says. Any bad entry is an error, headed `failure`."""
    from emofactor.system import settings

    own = settings.load(config)
    entries = [
        entry for argument in arguments for entry in expand(argument, allow_pipes, {**own.columns, **renaming}, channel)
    ]
    entries = _without_idle_marks(entries)
    raise_all(failure, (entry.error for entry in entries if isinstance(entry, Rejected)))
    mapping = dict.fromkeys(NO_LABEL, "") | own.labels.mapping
    recordings = [u._replace(emotion=mapping.get(u.emotion, u.emotion)) for u in entries if isinstance(u, Utterance)]
    if dimensions.are_ratings(u.emotion for u in recordings):
        raise UserError("these labels are ratings, and not classes; train on them with 'emofactor run custom'")
    return _without_copies(recordings)


def _without_copies(recordings: list[Utterance]) -> list[Utterance]:
    """A copy at another speed is no further test, and would give its original away in a cross-validation."""
    names = [u.id or Path(u.path).stem for u in recordings]
    listing = Listing(list({name: u._replace(id=name) for name, u in zip(names, recordings, strict=True)}.values()))
    copies.settle(listing)
    copied = {u.id for u in listing.utterances if u.original}
    kept = [u for name, u in zip(names, recordings, strict=True) if name not in copied]
    if copied:
        count = len(recordings) - len(kept)
        log.warning("%d recordings are copies of others, and are left out; the first is %s", count, min(copied))
    return [u._replace(speaker=copies.without_speed(u.speaker)) for u in kept]


def _without_idle_marks(entries: list[Entry]) -> list[Entry]:
    """A table of marks also lists moments that have no label, such as another person's, and outlives its recordings."""
    marks = [u for u in entries if isinstance(u, Utterance) and dict(u.columns).keys() >= MARK_COLUMNS]
    unlabelled = [u for u in marks if not u.emotion]
    gone = [u for u in marks if u.emotion and not os.path.exists(u.path)]
    if unlabelled:
        log.warning("%d mark(s) name no emotion of the client, and are left out", len(unlabelled))
    if gone:
        log.warning("%d mark(s) are left out, since their recording is gone; the first is %s", len(gone), gone[0].path)
    idle = {*unlabelled, *gone}
    kept = [entry for entry in entries if entry not in idle]
    if idle and not kept:
        raise UserError("no mark has both an emotion and its recording; mark some alarms as right or as false alarms")
    return kept


def require_one_speaker(entries: Iterable[Entry]) -> None:
    batch.require_one_speaker(u.speaker for u in entries if isinstance(u, Utterance))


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
    entries: list[Entry] = []
    notes: list[str] = []
    finder = Finder(path)
    for line in filter(str.strip, read_text(path, notes.append).split("\n")):
        try:
            entries.append(Utterance("", finder.find(line), ""))
        except UserError as error:
            entries.append(Rejected(line, str(error)))
    return entries, notes


def _is_row(line: str) -> bool:
    return any(mark in line for mark in sheets.SEPARATORS) and not os.path.exists(line)
