"""A table of recordings: as a corpus, or row by row for prediction."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emofactor.data.fields import NO_VALUE, parse_channel
from emofactor.data.listing import Listing, Rejected, with_ids
from emofactor.data.utterance import Columns, Ratings, Utterance
from emofactor.tables import columns, dimensions, sheets, spans
from emofactor.tables.columns import Renaming, how_to_set, plain
from emofactor.tables.names import Finder
from emofactor.tables.raters import NO_AGREEMENT
from emofactor.util.errors import UserError
from emofactor.util.text import label, tidy

PLACE = ("path", "start", "end", "channel")  # the fields that say which audio a row means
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
    """A sheet whose rows are parsed, and grouped by the audio that they mean."""

    def __init__(self, path: Path, renaming: Renaming, required: Sequence[str]) -> None:
        columns.check(renaming)
        self.path = path
        self.notes: list[str] = []
        self.sheet = sheets.read(path, partial(columns.header_score, renaming=renaming), self.notes.append)
        self.layout = columns.layout_of(self.sheet, renaming, required)
        spans.settle(self.sheet, self.layout)
        self.notes += [f"{path.name}: {note}" for note in self.layout.notes]
        self.headings = _distinct_headings(self.sheet)
        self._finder = Finder(path)
        self._recording = "" if "path" in self.layout.index else self._recording_of_same_name()

        self.problems: dict[int, str] = {}  # by row number
        self.groups: dict[tuple, list[Row]] = defaultdict(list)  # the rows of each utterance, by its PLACE
        for number, cells in self.sheet.rows.items():
            try:
                row = self._row(number, cells)
            except UserError as error:
                self.problems[number] = f"{path}, row {number}: {error}"
            else:
                place = tuple(getattr(row.utterance, name) for name in PLACE)
                self.groups[place].append(row)
        spans.refuse_times_past_the_end(self.sheet, [rows[0].utterance for rows in self.groups.values()])

    def _recording_of_same_name(self) -> str:
        """ELAN and Praat export one recording's annotations without a path column, under the recording's name."""
        annotation = self.path.absolute().with_suffix(".eaf")
        found = self._finder.find(str(annotation))
        if not os.path.isfile(found):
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
        path = self._recording or self._finder.find(cells["path"])
        emotion = label(cells["emotion"])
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
        self.mean_ratings([row])  # raises for a cell that is no rating
        return Row(number, row, utterance, label(cells["rater"]))

    def mean_ratings(self, rows: list[list[str]]) -> Ratings:
        """Each dimension's mean over its columns in these rows."""
        cells = {
            name: [row[column] for row in rows for column in of_raters]
            for name, of_raters in self.layout.dimensions.items()
        }
        return dimensions.of_cells(cells)

    def conflict(self, rows: list[Row]) -> str:
        """How the rows of one utterance contradict each other; empty if they do not. Raters may differ in emotion."""
        if len(rows) == 1:
            return ""
        other_columns = [column for column in self.headings if column not in self.layout.index.values()]
        first_of_rater: dict[str, Row] = {}
        for row in rows:
            earlier = first_of_rater.setdefault(row.rater, row)
            must_match = {"speaker": rows[0], "language": rows[0], "split": rows[0], "emotion": earlier}
            for name, other in must_match.items():
                expected = getattr(other.utterance, name)
                found = getattr(row.utterance, name)
                if label(expected) != label(found):
                    problem = (
                        f"{self.path}, rows {other.number} and {row.number}: conflicting labels for"
                        f" {row.utterance.where}: {name} '{expected}' and '{found}'"
                    )
                    if name == "emotion" and not row.rater:
                        problem += "; if they are different raters', add a 'rater' column"
                    return problem
            # Other cells that differ may be times, under headings that we do not know.
            if any(label(earlier.cells[column]) != label(row.cells[column]) for column in other_columns):
                return (
                    f"{self.path}, rows {earlier.number} and {row.number}: {row.utterance.where} is listed twice;"
                    " keep one row, or add 'start' and 'end' columns"
                )
        return ""


def read(path: Path, required: Sequence[str] = ("speaker", "emotion"), renaming: Renaming | None = None) -> Listing:
    """Read a table as a corpus. Rows that mean the same audio become one utterance."""
    table = Table(path, renaming or {}, required)
    layout = table.layout
    if "emotion" in required and "emotion" in layout.index:
        _refuse_json(table.sheet, layout.index["emotion"])
    used = layout.used()
    unused = {column: heading for column, heading in table.headings.items() if column not in used}
    listing = Listing(problems=list(table.problems.values()), notes=table.notes, sources=[path])
    if unused:
        listing.notes.append(f"these columns of {path.name} are not used for training: {', '.join(unused.values())}")

    utterances = []
    raters_labels = []
    for rows in table.groups.values():
        if conflict := table.conflict(rows):
            listing.problems.append(conflict)
        one_for_each_rater = list({row.rater: row for row in rows}.values())
        utterance = rows[0].utterance._replace(
            columns=tuple((heading, _merged_cell(rows, column)) for column, heading in unused.items()),
            dimensions=table.mean_ratings([row.cells for row in one_for_each_rater]),
        )
        if len(one_for_each_rater) > 1:  # a row for each rater: their vote decides the emotion later
            utterance = utterance._replace(emotion="")
            labels = [row.utterance.emotion for row in one_for_each_rater]
        else:  # a column for each rater, if there are any
            labels = [label(rows[0].cells[column]) for column in layout.raters]
        utterances.append(utterance)
        raters_labels.append([one for one in labels if one not in NO_VALUE])
    listing.utterances = with_ids(utterances)
    listing.ratings = {u.id: labels for u, labels in zip(listing.utterances, raters_labels, strict=True) if labels}
    if layout.raters:
        raters = ", ".join(table.sheet.header[column] for column in layout.raters)
        listing.notes.append(f"the raters of {path.name} are: {raters}")
    return listing


def _refuse_json(sheet: sheets.Sheet, column: int) -> None:
    if any(cell.startswith(('["', '{"', "[{")) for cell in sheet.column(column)):
        raise UserError(f"{sheet.path}: the column '{sheet.header[column]}' holds JSON; give each row one plain label")


def _merged_cell(rows: list[Row], column: int) -> str:
    """The different values that the rows have in a column."""
    values = dict.fromkeys(tidy(row.cells[column]) for row in rows)
    return "; ".join(filter(None, values))


def read_rows(path: Path, renaming: Renaming | None = None) -> tuple[list[Utterance | Rejected], list[str]]:
    """Read a table for prediction: an entry for each row in its order, and the notes.

    An entry's `columns` hold all its cells, except those headed exactly path, start, end or channel.
    """
    table = Table(path, renaming or {}, required=())
    layout = table.layout
    placed = {index for name, index in layout.index.items() if name in PLACE and label(table.headings[index]) == name}

    def cells_of(number: int) -> Columns:
        return tuple((name, table.sheet.rows[number][i]) for i, name in table.headings.items() if i not in placed)

    entries: dict[int, Utterance | Rejected] = {}
    for number, problem in table.problems.items():
        written = table.sheet.rows[number][layout.index["path"]] if "path" in layout.index else ""
        entries[number] = Rejected(written or str(path), problem, cells_of(number))
    for rows in table.groups.values():
        conflict = "" if layout.whole_files or "start" in layout.index else table.conflict(rows)
        for row in rows:
            if conflict:
                entries[row.number] = Rejected(row.utterance.path, conflict, cells_of(row.number))
            elif row is rows[0] or row.cells != rows[0].cells:  # an exact repeat is dropped
                entries[row.number] = row.utterance._replace(columns=cells_of(row.number))
    return [entries[number] for number in sorted(entries)], table.notes


def _distinct_headings(sheet: sheets.Sheet) -> dict[int, str]:
    """A unique name for each column that has a heading or a cell."""
    headings: dict[int, str] = {}
    for index, heading in enumerate(sheet.header):
        if heading or sheet.column(index):
            name = heading or f"column_{index + 1}"
            while name in headings.values():
                name += f"_{index + 1}"
            headings[index] = name
    return headings
