"""Which column of a table is which: by the names that corpora and tools use, or by the user's `columns`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from emofactor.tables.dimensions import is_number
from emofactor.tables.sheets import Sheet
from emofactor.util.errors import UserError, unknown
from emofactor.util.text import label

# Our name -> the table's heading. An empty one says that the table has no such column.
Renaming = Mapping[str, Any]

RATER = "(rater|annotator|labell?er|coder|judge|listener|evaluator|worker)"
# Patterns for headings without case, spaces and punctuation. The first that a table has wins.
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
# Taken only where a corpus would otherwise lack the column. ELAN and Praat keep a speaker's labels on a tier.
LAST_RESORT = {"speaker": ["participant(id)?", "actor(id)?", "tier(name)?"], "emotion": ["annotation"]}
TIME_NAMES = {
    "start": ["start", "begin", "onset", "[tx]min", "offset"],  # NeMo's offset starts a span, and an onset's ends it
    "end": ["end", "stop", "[tx]max", "offset"],
    "duration": ["duration|dur"],
}
SAMPLES = 0.0  # so many a second as the recording has
# Unit -> how many make a second. ELAN writes each time in several.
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
    index: dict[str, int] = field(default_factory=dict)  # our name -> column
    per_second: dict[str, float] = field(default_factory=dict)  # for start, end and duration
    raters: list[int] = field(default_factory=list)  # one column for each
    dimensions: dict[str, list[int]] = field(default_factory=dict)  # its column, or one for each rater
    whole_files: bool = False  # the user says that no column holds times
    notes: list[str] = field(default_factory=list)


def plain(heading: str) -> str:
    """'Start (s)' and 'speaker_id' as 'starts' and 'speakerid'."""
    return re.sub(r"[\W_]", "", label(heading))


def how_to_set(name: str, heading: str = "") -> str:
    return f"--column {name}={heading} (in a --config file: 'columns: {{{name}: {heading or 'null'}}}')"


def check(renaming: Renaming) -> None:
    for name in renaming:
        if name not in FIELDS:
            raise unknown("column name", name, FIELDS)


def header_score(row: list[str], renaming: Renaming) -> int:
    """A header names the recordings or, in the export of one recording's annotations, a start and an end."""
    names = [plain(cell) for cell in row if len(cell) < 200]
    found = {name for name, patterns in NAMES.items() if _first(names, patterns) is not None}
    found |= {name for name in TIME_NAMES if _first(names, list(_time_patterns(name))) is not None}
    found |= {name.split("_")[0] for name, heading in renaming.items() if heading and plain(str(heading)) in names}
    return len(found) + ("path" in found) if "path" in found or {"start", "end"} <= found else 0


def layout_of(sheet: Sheet, renaming: Renaming, required: Sequence[str]) -> Layout:
    layout, names = Layout(), [plain(heading) for heading in sheet.header]
    settled = {name.split("_")[0] for name in renaming}

    def take(name: str, patterns: list[str]) -> None:
        if name not in settled and name not in layout.index and (index := _first(names, patterns)) is not None:
            if names.count(names[index]) > 1:
                raise UserError(f"{sheet.path} has two '{name}' columns; remove or rename one")
            layout.index[name], names[index] = index, ""

    for key, heading in renaming.items():
        name, _, unit = key.partition("_")
        if heading in (None, ""):
            layout.whole_files |= name == "start"
        elif name == "raters":
            layout.raters = _all_named(sheet, heading)
        elif name == "dimensions":
            layout.dimensions = {label(sheet.header[index]): [index] for index in _all_named(sheet, heading)}
        else:
            layout.index[name] = _named(sheet, str(heading))
            if name in TIME_NAMES:
                layout.per_second[name] = _unit(unit or str(heading))
    for index in [*layout.index.values(), *layout.raters, *chain(*layout.dimensions.values())]:
        names[index] = ""
    if "emotion" in required and "dimensions" not in settled:
        layout.dimensions = _dimensions(sheet, names)
        names = ["" if index in chain(*layout.dimensions.values()) else name for index, name in enumerate(names)]
    for name, patterns in NAMES.items():
        take(name, patterns)
    for name in () if layout.whole_files else TIME_NAMES:
        if name == "duration" and ("start" not in layout.index or "end" in layout.index):
            break  # it only describes the file, or repeats the span
        patterns_and_units = _time_patterns(name)
        if name == "end" and "start" in layout.index and "onset" not in plain(sheet.header[layout.index["start"]]):
            patterns_and_units = {key: unit for key, unit in patterns_and_units.items() if "offset" not in key}
        take(name, list(patterns_and_units))
        if name in layout.index and name not in layout.per_second:
            heading = plain(sheet.header[layout.index[name]])
            layout.per_second[name] = next(u for key, u in patterns_and_units.items() if re.fullmatch(key, heading))
    if "emotion" in required and "raters" not in settled and "rater" not in layout.index:
        pattern = RATER_COLUMNS if "emotion" in layout.index else f"{RATER_COLUMNS}|{LOOSE_RATER_COLUMNS}"
        found = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        layout.raters = found if len(found) > 1 and _hold_labels(sheet, found, layout) else []
    is_praat = any(plain(heading) in ("tmin", "xmin") for heading in sheet.header)
    for name in required:
        if name not in layout.index and not (name == "emotion" and layout.raters):
            take(name, LAST_RESORT.get(name, []) + ["text"] * (is_praat and name == "emotion"))
            if name == "emotion" and name not in layout.index and layout.dimensions:
                continue
            if name not in layout.index:
                raise UserError(
                    f"{sheet.path} has no '{name}' column; its columns are: {', '.join(filter(None, sheet.header))}."
                    f" Name the right one in a --config file: 'columns: {{{name}: HEADING}}'"
                    + ", or columns of ratings with 'columns: {dimensions: [HEADING]}'"
                    * (name == "emotion")
                )
            layout.notes.append(f"the column '{sheet.header[layout.index[name]]}' is taken for the {name}")
    return layout


def _dimensions(sheet: Sheet, names: list[str]) -> dict[str, list[int]]:
    """A column of words, such as high and low, is none. A column of the raters' mean stands for theirs."""
    found = {}
    for name, words in DIMENSION_NAMES.items():
        own = [i for i, heading in enumerate(names) if re.fullmatch(DIMENSION_COLUMNS % words, heading)]
        own = [i for i in own if any(map(is_number, sheet.column(i)))]
        found[name] = [i for i in own if not re.search(f"[0-9]|{RATER}", names[i])][:1] or own
    return {name: own for name, own in found.items() if own}


def _all_named(sheet: Sheet, headings: Any) -> list[int]:
    listed = headings if isinstance(headings, list | tuple) else str(headings).split(",")
    return [_named(sheet, str(one)) for one in listed]


def _time_patterns(name: str) -> dict[str, float]:
    return {
        f"(t|time|seg|segment|utt|utterance)?({word})(time|timestamp)?(in)?({unit})": per_second
        for word in TIME_NAMES[name]
        for unit, per_second in UNITS.items()
    }


def _first(names: list[str], patterns: list[str]) -> int | None:
    return next((i for pattern in patterns for i, name in enumerate(names) if re.fullmatch(pattern, name)), None)


def _named(sheet: Sheet, heading: str) -> int:
    for spelling in (str.strip, label, plain):
        found = [index for index, own in enumerate(sheet.header) if own and spelling(own) == spelling(heading)]
        if len(found) > 1:
            raise UserError(f"{sheet.path} has two '{heading}' columns; remove or rename one")
        if found:
            return found[0]
    raise UserError(f"{sheet.path} has no column '{heading}'; its columns are: {', '.join(filter(None, sheet.header))}")


def _unit(heading: str) -> float:
    """By the last word of a heading that the user named: 'von (ms)', but not 'ss.msec'."""
    last = re.findall(r"[a-z.:]+", label(heading))[-1:]
    return next((unit for pattern, unit in UNITS.items() if re.fullmatch(pattern, plain("".join(last)))), 1.0)


def _hold_labels(sheet: Sheet, raters: list[int], layout: Layout) -> bool:
    """Beside an emotion column, 'rater 1' may as well hold a name or a score."""
    emotions = set(map(label, sheet.column(layout.index["emotion"]))) if "emotion" in layout.index else set()
    return not emotions or any(label(cell) in emotions for index in raters for cell in sheet.column(index))
