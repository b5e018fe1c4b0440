"""The listener's marks: read from the tables that the page saves, and kept in the work directory."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from emofactor.calls import store
from emofactor.calls.identity import ANONYMOUS
from emofactor.calls.listing import FALSE_ALARM, NOT_THE_CLIENT, RIGHT, Call
from emofactor.calls.owners import Owners, stored_name
from emofactor.data.fields import parse_channel, parse_seconds
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.tables import columns, sheets
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import csv_text, label, number, tidy

REQUIRED = ("path", "start", "end", "mark")
OPTIONAL = ("channel", "speaker", "emotion", "distress", "recording")
OF_CALL = ("start", "end", "mark", "emotion", "distress", "channel")
NUMBERED_ANONYMOUS = re.compile(rf"{ANONYMOUS} \(row \d+\)")


class Mark(NamedTuple):
    recording: str  # its digest
    speaker: str
    channel: int | None  # from 1; none for a mix
    start: float
    end: float
    mark: str  # empty if it was withdrawn
    emotion: str
    distress: float | None
    path: str = ""
    key: str = ""  # of its row, if that is in the work directory's marks.csv


def read_new(work: WorkDir, files: Iterable[str], tell: Callable[[str], object]) -> list[Mark]:
    """Those of the work directory's marks.csv, and then those of each file."""
    found = []
    if (work.root / store.MARKS_TABLE).exists():
        found += [mark._replace(key=fingerprint(mark)) for mark in _read(work.root / store.MARKS_TABLE, tell)[1]]
    for file in files:
        found += _read(Path(file), tell)[1]
    return found


def _read(path: Path, tell: Callable[[str], object]) -> tuple[sheets.Sheet, list[Mark]]:
    sheet = sheets.read(path, lambda row: len(set(REQUIRED) & set(map(columns.plain, row))), tell)
    header = list(map(columns.plain, sheet.header))
    if missing := [name for name in REQUIRED if name not in header]:
        raise UserError(f"{path} has no '{missing[0]}' column; give the table of marks that the page saves")
    found = []
    for row, cells in sheet.rows.items():
        unguarded = (cell.strip().removeprefix("'") for cell in cells)
        try:
            found.append(_parsed(dict.fromkeys(OPTIONAL, "") | dict(zip(header, unguarded, strict=False))))
        except UserError as error:
            raise UserError(f"{path}, row {row}: {error}") from error
    return sheet, found


def _parsed(cells: dict[str, str]) -> Mark:
    mark = label(cells["mark"])
    if mark not in (RIGHT, FALSE_ALARM, NOT_THE_CLIENT, ""):
        raise UserError(f"'{cells['mark']}' is no mark; write {RIGHT}, {FALSE_ALARM} or {NOT_THE_CLIENT}")
    try:
        distress = number(cells["distress"]) if cells["distress"] else None
    except ValueError as error:
        raise UserError(f"its distress, '{cells['distress']}', is not a number") from error
    channel = parse_channel(cells["channel"], first=1)
    speaker = tidy(cells["speaker"]).casefold()
    return Mark(
        recording=label(cells["recording"]),
        speaker=ANONYMOUS if NUMBERED_ANONYMOUS.fullmatch(speaker) else speaker,
        channel=None if channel is None else channel + 1,
        start=round(parse_seconds(cells["start"]), 2),
        end=round(parse_seconds(cells["end"]), 2),
        mark=mark,
        emotion=label(cells["emotion"]),
        distress=distress,
        path=cells["path"],
    )


def _load(work: WorkDir) -> tuple[list[Mark], set[str]]:
    """The stored marks, the latest last; and the keys of the rows of marks.csv that are among them."""
    if not (work.root / store.MARKS).exists():
        return [], set()
    stored = store.load(work, store.MARKS, stage=0)
    return [Mark(**mark) for mark in stored["marks"]], set(stored["merged"])


def _save(work: WorkDir, marks: Iterable[Mark], merged: set[str]) -> None:
    store.save(work, store.MARKS, {"marks": [mark._asdict() for mark in marks], "merged": sorted(merged)})


def attach(work: WorkDir, calls: list[Call], owners: Owners, new: list[Mark], tell: Callable[[str], object]) -> None:
    """Store the new marks, and give each call its own. Of two marks of one moment, the later counts."""
    stored, merged = _load(work)
    by_digest = defaultdict(list)
    for call in calls:
        call.marks = []
        if call.digest:
            by_digest[call.digest].append(call)
    if new:
        placed = _placed(new, by_digest, owners)
        if len(placed) < len(new):
            tell(f"{len(new) - len(placed)} mark(s) are of no call in the table, and were left out")
        # A row of marks.csv counts once, or it would undo each later mark every night.
        stored += [mark._replace(key="") for mark in placed if mark.key not in merged]
        stored = _latest(stored)
        _save(work, stored, {mark.key for mark in placed if mark.key})

    of_row: dict[int, dict[tuple, Mark]] = defaultdict(dict)
    for mark in stored:
        for call in by_digest.get(mark.recording, ()):
            if mark.recording not in owners.shared or mark.speaker in owners.names(stored_name(call)):
                of_row[call.row][mark.start, mark.end, mark.channel] = mark
    for call in calls:
        own = sorted(of_row.get(call.row, {}).values(), key=lambda mark: mark.start)
        call.marks = [{name: getattr(mark, name) for name in OF_CALL} for mark in own if mark.mark]


def _latest(marks: list[Mark]) -> list[Mark]:
    """One for each moment, in the order of marking."""
    latest: dict[tuple, Mark] = {}
    for mark in marks:
        moment = mark.recording, mark.speaker, mark.channel, mark.start, mark.end
        latest.pop(moment, None)
        latest[moment] = mark
    return list(latest.values())


def _placed(marks: list[Mark], by_digest: dict[str, list[Call]], owners: Owners) -> list[Mark]:
    """Those of a listed call, with its digest and its client's stored name. A spreadsheet may have spoilt both."""
    digests = {call.path: digest for digest, calls in by_digest.items() for call in calls}
    placed = []
    for mark in marks:
        digest = mark.recording if owners.holders(mark.recording) else digests.get(mark.path, "")
        calls = by_digest.get(digest, [])
        if digest in owners.shared and (names := owners.names(mark.speaker)):
            calls = [call for call in calls if names & owners.names(stored_name(call))]
        elif digest in owners.shared:
            calls = [call for call in calls if call.channel and call.channel == mark.channel]
        if calls:
            placed.append(mark._replace(recording=digest, speaker=stored_name(calls[0]), path=""))
    return placed


def speakers(work: WorkDir) -> list[str]:
    """Those of the work directory's marks.csv."""
    return [mark.speaker for mark in read_new(work, [], lambda note: None)]


def remove(work: WorkDir, is_doomed: Callable[[Mark], bool]) -> None:
    """From the stored marks, and from the work directory's marks.csv."""
    keys = set()
    table = work.root / store.MARKS_TABLE
    if table.exists():
        sheet, found = _read(table, lambda note: None)
        kept = [row for row, mark in zip(sheet.rows.values(), found, strict=True) if not is_doomed(mark)]
        keys = {fingerprint(mark) for mark in found if not is_doomed(mark)}
        if len(kept) < len(found):
            write_bytes(table, csv_text([sheet.header, *kept]).encode("utf-8-sig"))
    stored, merged = _load(work)
    if stored:
        _save(work, (mark for mark in stored if not is_doomed(mark)), merged & keys)
