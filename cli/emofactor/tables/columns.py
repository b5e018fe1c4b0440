"""Find the meaning of each column of a table, from its heading or from the user's `columns` setting."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from emofactor.tables.dimensions import is_number
from emofactor.tables.sheets import Sheet
from emofactor.util.errors import UserError, unknown
from emofactor.util.text import label

# Our name -> the table's heading. An empty heading says that the table has no such column.
Renaming = Mapping[str, Any]

RATER = "(rater|annotator|labell?er|coder|judge|listener|evaluator|worker)"
# Our name -> patterns for its heading, as `plain` writes it. The first pattern that matches a column wins.
NAMES = {
    "path": [
        *("path", "filepath", "audiopath", "audiofilepath", "wav(file)?path"),
        *("file", "filename", "audio", "audiofile(name)?", "wav", "wav(file)?(name)?", "recording"),
    ],
    "speaker": ["speaker", "speakerid", "spk", "spkr?(id)?", "speakername"],
    "emotion": ["emotion", "emotionlabel", "label", "emo(tion)?(class|category)?"],
    "language": ["language", "lang"],
    "channel": ["channel"],
    "split": ["split", "partition", "splitset"],
    "rater": [f"{RATER}(id|name)?"],
}
# Tried only for a required column that NAMES did not find. ELAN and Praat keep a speaker's labels on a tier.
LAST_RESORT = {"speaker": ["participant(id)?", "actor(id)?", "tier(name)?"], "emotion": ["annotation"]}
TIME_NAMES = {
    "start": ["start", "begin", "onset", "[tx]min", "offset"],  # 'offset' is the start in NeMo, the end after 'onset'
    "end": ["end", "stop", "[tx]max", "offset"],
    "duration": ["duration|dur"],
}
SAMPLES = 0.0  # stands for the sample rate of each row's recording
# Pattern of a unit -> how many of it make a second. ELAN writes each time in several units.
UNITS = {"(s|secs?|seconds)?|ssmsec|h*m+ss(ms)?": 1.0, "ms|msecs?|millis(econds)?": 1000.0, "samples?": SAMPLES}
RATER_COLUMNS = rf"(emotion|label)?{RATER}([0-9]+|[a-z])(emotion|label)?"
LOOSE_RATER_COLUMNS = rf"(emotion|label|rating|vote|r)[0-9]+|(emotion|label)?{RATER}[^\W\d]+"
# MSP-Podcast's are EmoAct, EmoVal and EmoDom. A rater's number or name may follow, or a word such as mean.
DIMENSION_NAMES = {"arousal": "arousal|activation|emoact", "valence": "valence|emoval", "dominance": "dominance|emodom"}
DIMENSION_COLUMNS = rf"(mean|avg|average|{RATER}\w+)?(%s)(mean|avg|average|score|rating|r?[0-9]+|{RATER}\w+)?"
IN_UNITS = [f"{name}_{unit}" for name in TIME_NAMES for unit in ("ms", "samples")]
FIELDS = (*NAMES, *TIME_NAMES, "raters", "dimensions", *IN_UNITS)


@dataclass
class Layout:
    """What the columns of a sheet hold. Columns are counted from 0."""

    index: dict[str, int] = field(default_factory=dict)  # our name -> column
    per_second: dict[str, float] = field(default_factory=dict)  # the units of start, end and duration
    raters: list[int] = field(default_factory=list)  # one column of labels for each rater
    dimensions: dict[str, list[int]] = field(default_factory=dict)  # dimension -> its column, or one for each rater
    whole_files: bool = False  # the user says that no column holds times
    notes: list[str] = field(default_factory=list)

    def used(self) -> set[int]:
        """The columns that have a meaning."""
        return {*self.index.values(), *self.raters, *chain(*self.dimensions.values())}


def plain(heading: str) -> str:
    """A heading without case, spaces and punctuation: 'Start (s)' becomes 'starts'."""
    return re.sub(r"[\W_]", "", label(heading))


def how_to_set(name: str, heading: str = "") -> str:
    return f"--column {name}={heading} (in a --config file: 'columns: {{{name}: {heading or 'null'}}}')"


def check(renaming: Renaming) -> None:
    for name in renaming:
        if name not in FIELDS:
            raise unknown("column name", name, FIELDS)


def header_score(row: list[str], renaming: Renaming) -> int:
    """Count the known columns that a row names, the path twice. A row that cannot be the header scores 0."""
    headings = [plain(cell) for cell in row if len(cell) < 200]
    found = {name for name, patterns in NAMES.items() if _first(headings, patterns) is not None}
    found |= {name for name in TIME_NAMES if _first(headings, list(_time_patterns(name))) is not None}
    found |= {name.split("_")[0] for name, heading in renaming.items() if heading and plain(str(heading)) in headings}
    if "path" in found:
        return len(found) + 1
    if {"start", "end"} <= found:  # the annotations of one recording need no path
        return len(found)
    return 0


def layout_of(sheet: Sheet, renaming: Renaming, required: Sequence[str]) -> Layout:
    """Take the columns that the user named, then recognise the others by their headings."""
    search = _ColumnSearch(sheet, renaming)
    if "emotion" in required:
        search.find_dimensions()
    for name, patterns in NAMES.items():
        search.find(name, patterns)
    search.find_times()
    if "emotion" in required:
        search.find_raters()
    for name in required:
        search.require(name)
    return search.layout


class _ColumnSearch:
    """Fills a Layout. Each column gets one meaning at most, and the user's choices are never changed."""

    def __init__(self, sheet: Sheet, renaming: Renaming) -> None:
        self.sheet = sheet
        self.layout = _named_by_user(sheet, renaming)
        self.set_by_user = {name.split("_")[0] for name in renaming}

    def free_headings(self) -> list[str]:
        """The plain heading of each column, or '' if the column is taken."""
        used = self.layout.used()
        return ["" if column in used else plain(heading) for column, heading in enumerate(self.sheet.header)]

    def plain_heading(self, name: str) -> str:
        return plain(self.sheet.header[self.layout.index[name]])

    def find(self, name: str, patterns: list[str]) -> None:
        if name in self.set_by_user or name in self.layout.index:
            return
        headings = self.free_headings()
        column = _first(headings, patterns)
        if column is None:
            return
        if headings.count(headings[column]) > 1:
            raise UserError(f"{self.sheet.path} has two '{name}' columns; remove or rename one")
        self.layout.index[name] = column

    def find_dimensions(self) -> None:
        if "dimensions" in self.set_by_user:
            return
        headings = self.free_headings()
        for name, words in DIMENSION_NAMES.items():
            named = [i for i, heading in enumerate(headings) if re.fullmatch(DIMENSION_COLUMNS % words, heading)]
            numeric = [i for i in named if any(map(is_number, self.sheet.column(i)))]  # not 'high' and 'low'
            means = [i for i in numeric if not re.search(f"[0-9]|{RATER}", headings[i])]
            if numeric:
                self.layout.dimensions[name] = means[:1] or numeric  # the raters' mean replaces their own columns

    def find_times(self) -> None:
        if self.layout.whole_files:
            return
        index = self.layout.index
        self._find_time("start", _time_patterns("start"))
        end_units = _time_patterns("end")
        if "start" in index and "onset" not in self.plain_heading("start"):
            end_units = {pattern: unit for pattern, unit in end_units.items() if "offset" not in pattern}
        self._find_time("end", end_units)
        if "start" in index and "end" not in index:  # otherwise a duration describes the file, or repeats the span
            self._find_time("duration", _time_patterns("duration"))

    def _find_time(self, name: str, units: dict[str, float]) -> None:
        self.find(name, list(units))
        if name in self.layout.index and name not in self.layout.per_second:
            heading = self.plain_heading(name)
            matching = (unit for pattern, unit in units.items() if re.fullmatch(pattern, heading))
            self.layout.per_second[name] = next(matching)

    def find_raters(self) -> None:
        if "raters" in self.set_by_user or "rater" in self.layout.index:
            return
        pattern = RATER_COLUMNS if "emotion" in self.layout.index else f"{RATER_COLUMNS}|{LOOSE_RATER_COLUMNS}"
        found = [column for column, heading in enumerate(self.free_headings()) if re.fullmatch(pattern, heading)]
        if len(found) > 1 and _hold_labels(self.sheet, found, self.layout):
            self.layout.raters = found

    def require(self, name: str) -> None:
        """Try less usual headings for a column that is still missing, then give up with an error."""
        layout = self.layout
        is_emotion = name == "emotion"
        if name in layout.index or (is_emotion and layout.raters):
            return
        self.find(name, LAST_RESORT.get(name, []))
        if is_emotion and any(plain(heading) in ("tmin", "xmin") for heading in self.sheet.header):
            self.find(name, ["text"])  # Praat's heading for a label
        if name in layout.index:
            layout.notes.append(f"the column '{self.sheet.header[layout.index[name]]}' is taken for the {name}")
            return
        if is_emotion and layout.dimensions:
            return
        remedy = f"Name the right one in a --config file: 'columns: {{{name}: HEADING}}'"
        if is_emotion:
            remedy += ", or columns of ratings with 'columns: {dimensions: [HEADING]}'"
        raise UserError(f"{self.sheet.path} has no '{name}' column; its columns are: {self.sheet.listed()}. {remedy}")


def _named_by_user(sheet: Sheet, renaming: Renaming) -> Layout:
    layout = Layout()
    for key, heading in renaming.items():
        name, _, unit = key.partition("_")  # such as start_ms
        if heading in (None, ""):
            if name == "start":
                layout.whole_files = True
        elif name == "raters":
            layout.raters = _all_named(sheet, heading)
        elif name == "dimensions":
            layout.dimensions = {label(sheet.header[index]): [index] for index in _all_named(sheet, heading)}
        else:
            layout.index[name] = _named(sheet, str(heading))
            if name in TIME_NAMES:
                layout.per_second[name] = _unit(unit or str(heading))
    return layout


def _all_named(sheet: Sheet, headings: Any) -> list[int]:
    listed = headings if isinstance(headings, list | tuple) else str(headings).split(",")
    return [_named(sheet, str(one)) for one in listed]


def _time_patterns(name: str) -> dict[str, float]:
    """Pattern of a heading -> its units a second, for start, end or duration."""
    return {
        f"(t|time|seg|segment|utt|utterance)?({word})(time|timestamp)?(in)?({unit})": per_second
        for word in TIME_NAMES[name]
        for unit, per_second in UNITS.items()
    }


def _first(headings: list[str], patterns: list[str]) -> int | None:
    """The column that matches the earliest pattern."""
    for pattern in patterns:
        for column, heading in enumerate(headings):
            if re.fullmatch(pattern, heading):
                return column
    return None


def _named(sheet: Sheet, heading: str) -> int:
    """The column with this heading. An exact spelling wins over one that differs in case or punctuation."""
    for spelling in (str.strip, label, plain):
        found = [index for index, own in enumerate(sheet.header) if own and spelling(own) == spelling(heading)]
        if len(found) > 1:
            raise UserError(f"{sheet.path} has two '{heading}' columns; remove or rename one")
        if found:
            return found[0]
    raise UserError(f"{sheet.path} has no column '{heading}'; its columns are: {sheet.listed()}")


def _unit(heading: str) -> float:
    """Units a second, from the heading's last word: 'von (ms)' is in milliseconds, and 'ss.msec' in seconds."""
    words = re.findall(r"[a-z.:]+", label(heading))
    last_word = plain(words[-1]) if words else ""
    return next((unit for pattern, unit in UNITS.items() if re.fullmatch(pattern, last_word)), 1.0)


def _hold_labels(sheet: Sheet, raters: list[int], layout: Layout) -> bool:
    """Whether these columns hold emotions. Beside an emotion column, 'rater 1' could also hold a name or a score."""
    emotions = set(map(label, sheet.column(layout.index["emotion"]))) if "emotion" in layout.index else set()
    return not emotions or any(label(cell) in emotions for index in raters for cell in sheet.column(index))
