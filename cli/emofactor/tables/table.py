"""A table of recordings: as a corpus, or row by row for prediction."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from emofactor.data.fields import NO_VALUE, parse_channel
from emofactor.data.listing import Listing, Rejected, with_ids
from emofactor.data.utterance import Columns, Utterance
from emofactor.tables import columns, dimensions, sheets, spans
from emofactor.tables.columns import Renaming, how_to_set, plain
from emofactor.tables.names import Finder
from emofactor.tables.raters import NO_AGREEMENT
from emofactor.util.errors import UserError
from emofactor.util.text import label, tidy

PLACE = ("path", "start", "end", "channel")
# The letters of MSP-Podcast's EmoClass.
MSP_CLASSES = {
    "a": "angry",
    "c": "contempt",
    "d": "disgusted",
    "f": "fearful",
    "h": "happy",
    "n": "neutral",
    "o": "other",
    "s": "sad",
    "u": "surprised",
    "x": NO_AGREEMENT,
}


@dataclass
class Row:
    number: int
    cells: list[str]
    utterance: Utterance
    rater: str


class Table:
    def __init__(self, path: Path, renaming: Renaming, required: Sequence[str]) -> None:
        columns.check(renaming)
        self.path, self.notes = path, list[str]()
        self.sheet = sheets.read(path, partial(columns.header_score, renaming=renaming), self.notes.append)
        self.layout = columns.layout_of(self.sheet, renaming, required)
        spans.settle(self.sheet, self.layout)
        self.notes += [f"{path.name}: {note}" for note in self.layout.notes]
        self.headings = _distinct_headings(self.sheet)
        self._finder = Finder(path)
        self._recording = "" if "path" in self.layout.index else self._namesake()
        self.problems: dict[int, str] = {}  # by row
        self.recordings: dict[tuple, list[Row]] = defaultdict(list)
        for number, cells in self.sheet.rows.items():
            try:
                row = self._row(number, cells)
                self.recordings[tuple(getattr(row.utterance, name) for name in PLACE)].append(row)
            except UserError as error:
                self.problems[number] = f"{path}, row {number}: {error}"
        spans.refuse_foreign_clock(self.sheet, [rows[0].utterance for rows in self.recordings.values()])

    def _namesake(self) -> str:
        """ELAN and Praat export one recording's annotations under its name."""
        if not os.path.isfile(found := self._finder.find(str(self.path.absolute().with_suffix(".eaf")))):
            raise UserError(
                f"{self.path} has no 'path' column, and no recording beside it has its name;"
                f" add the column, or name it with {how_to_set('path', 'HEADING')}"
            )
        return found

    def _row(self, number: int, row: list[str]) -> Row:
        if tidy("".join(row[len(self.sheet.header) :])):
            raise UserError("it has more cells than the header; quote cells that hold the separator")
        cells = defaultdict(str, {name: row[index] for name, index in self.layout.index.items()})
        if not self._recording and not tidy(cells["path"]):
            raise UserError("it has no path")
        path, emotion = self._recording or self._finder.find(cells["path"]), label(cells["emotion"])
        if emotion in MSP_CLASSES and plain(self.sheet.header[self.layout.index["emotion"]]) == "emoclass":
            emotion = MSP_CLASSES[emotion]
        start, end = spans.span_of(cells, self.layout, path)
        utterance = Utterance(
            id="",
            path=path,
            speaker=tidy(cells["speaker"]),
            emotion=emotion,
            language=label(cells["language"]),
            start=start,
            end=end,
            channel=parse_channel(cells["channel"], first=1),
            split=label(cells["split"]),
        )
        dimensions.of_cells({name: [row[i] for i in own] for name, own in self.layout.dimensions.items()})  # a check
        return Row(number, row, utterance, label(cells["rater"]))

    def conflict(self, rows: list[Row]) -> str:
        """Rows of one recording must agree, short of what different raters say."""
        own = {*self.layout.index.values()}
        by_rater: dict[str, Row] = {}
        for row in rows if len(rows) > 1 else ():
            earlier = by_rater.setdefault(row.rater, row)
            for name, other in {"speaker": rows[0], "language": rows[0], "split": rows[0], "emotion": earlier}.items():
                if label(one := getattr(other.utterance, name)) != label(two := getattr(row.utterance, name)):
                    return (
                        f"{self.path}, rows {other.number} and {row.number}: conflicting labels for"
                        f" {row.utterance.where}: {name} '{one}' and '{two}'"
                        + "; if they are different raters', add a 'rater' column"
                        * (name == "emotion" and not row.rater)
                    )
            if any(label(earlier.cells[i]) != label(row.cells[i]) for i in self.headings if i not in own):
                return (  # they may be times under names that we do not know
                    f"{self.path}, rows {earlier.number} and {row.number}: {row.utterance.where} is listed twice;"
                    " keep one row, or add 'start' and 'end' columns"
                )
        return ""


def read(path: Path, required: Sequence[str] = ("speaker", "emotion"), renaming: Renaming | None = None) -> Listing:
    """One utterance for each recording. Its `columns` are those that have no field of their own."""
    table = Table(path, renaming or {}, required)
    layout, emotion = table.layout, table.layout.index.get("emotion")
    if (
        "emotion" in required
        and emotion is not None
        and any(c[:2] in ('["', '{"', "[{") for c in table.sheet.column(emotion))
    ):
        raise UserError(f"{path}: the column '{table.sheet.header[emotion]}' holds JSON; give each row one plain label")
    used = {*layout.index.values(), *layout.raters, *chain(*layout.dimensions.values())}
    others = {i: name for i, name in table.headings.items() if i not in used}
    listing = Listing(problems=list(table.problems.values()), notes=table.notes, sources=[path])
    if others:
        listing.notes.append(f"these columns of {path.name} are not used for training: {', '.join(others.values())}")
    utterances, ratings = [], []
    for rows in table.recordings.values():
        if conflict := table.conflict(rows):
            listing.problems.append(conflict)
        kept = tuple(
            (name, "; ".join(dict.fromkeys(filter(None, (tidy(row.cells[i]) for row in rows)))))
            for i, name in others.items()
        )
        once_each = {row.rater: row for row in rows}.values()
        rated = {name: [row.cells[i] for row in once_each for i in own] for name, own in layout.dimensions.items()}
        utterance = rows[0].utterance._replace(columns=kept, dimensions=dimensions.of_cells(rated))
        if len(by_rater := {row.rater: row.utterance.emotion for row in rows}) > 1:
            utterance, labels = utterance._replace(emotion=""), list(by_rater.values())
        else:
            labels = [label(rows[0].cells[i]) for i in layout.raters]
        utterances.append(utterance)
        ratings.append([one for one in labels if one not in NO_VALUE])
    listing.utterances = with_ids(utterances)
    listing.ratings = {u.id: labels for u, labels in zip(listing.utterances, ratings, strict=True) if labels}
    if layout.raters:
        listing.notes.append(
            f"the raters of {path.name} are: {', '.join(table.sheet.header[i] for i in layout.raters)}"
        )
    return listing


def read_rows(path: Path, renaming: Renaming | None = None) -> tuple[list[Utterance | Rejected], list[str]]:
    """Each row in its order, and the notes. `columns` has every cell but a plain path, start, end and channel."""
    table = Table(path, renaming or {}, required=())
    layout = table.layout
    placed = {index for name, index in layout.index.items() if name in PLACE and label(table.headings[index]) == name}

    def cells_of(number: int) -> Columns:
        return tuple((name, table.sheet.rows[number][i]) for i, name in table.headings.items() if i not in placed)

    entries: dict[int, Utterance | Rejected] = {}
    for number, problem in table.problems.items():
        written = table.sheet.rows[number][layout.index["path"]] if "path" in layout.index else ""
        entries[number] = Rejected(written or str(path), problem, cells_of(number))
    for rows in table.recordings.values():
        conflict = "" if layout.whole_files or "start" in layout.index else table.conflict(rows)
        for row in rows:
            if conflict:
                entries[row.number] = Rejected(row.utterance.path, conflict, cells_of(row.number))
            elif row is rows[0] or row.cells != rows[0].cells:
                entries[row.number] = row.utterance._replace(columns=cells_of(row.number))
    return [entries[number] for number in sorted(entries)], table.notes


def _distinct_headings(sheet: sheets.Sheet) -> dict[int, str]:
    """A name of its own for each column that has a heading or a cell."""
    headings: dict[int, str] = {}
    for index, heading in enumerate(sheet.header):
        if heading or sheet.column(index):
            name = heading or f"column_{index + 1}"
            while name in headings.values():
                name += f"_{index + 1}"
            headings[index] = name
    return headings
