"""The start and end times in a table. Times that are not understood are refused, or whole files would be scored."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from emofactor.audio import MAX_RECORDING_HOURS, AudioError
from emofactor.data.fields import NO_VALUE, checked_span, parse_seconds
from emofactor.data.utterance import Utterance
from emofactor.tables.columns import SAMPLES, Layout, how_to_set, plain
from emofactor.tables.sheets import Sheet
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state
from emofactor.util.text import label

# A heading that names the start or the end of a span, in several languages.
EDGE_WORD = re.compile(
    r"\b(start|beg(inn?)?|onset|offset|stop|finish|ende?)(time|frame|sample|sec|ms|pos|point|zeit|[0-9])?s?\b"
    r"|\b(from|to|until|von|bis|anfang|d[ée]but|fin|in[ií]cio|inizio|t ?[01]|[tx] ?(min|max))\b"
    r"|(start|onset)\b|^(tc|time)? ?(in|out)$|開始|終了|开始|结束|시작|종료"
)
# A heading that names a time or a span, but neither edge.
POINT_WORD = re.compile(r"(time(stamp|code)?s?|position|span|segment|interval|region)(s|sec|seconds|ms)?")
# A cell with both edges, such as 1.5-3.0.
RANGE = re.compile(r"[\[(]?([0-9][0-9:.,]*) ?s? ?(?:-+>?|–|to|, |;) ?([0-9][0-9:.,]*) ?s?[\])]?")
CELLS_CHECKED = 200  # of each column
RECORDINGS_CHECKED = 9
TOLERANCE_SECONDS = 0.5
WHOLE_FILES = f"To use the whole files, give {how_to_set('start')}"


class _AudioHeader(NamedTuple):
    rate: int
    seconds: float | None


def settle(sheet: Sheet, layout: Layout) -> None:
    """Check that the time columns are complete and that none is overlooked, and find their unit."""
    index = layout.index
    if ("start" in index) != ("end" in index or "duration" in index):
        raise UserError(
            f"{sheet.path} needs both a 'start' and an 'end' column, or neither."
            f" Name the other one with {how_to_set('end' if 'start' in index else 'start', 'HEADING')}. {WHOLE_FILES}"
        )
    if "start" in index:
        _find_unit(sheet, layout)
    elif not layout.whole_files:
        _refuse_unused(sheet, layout)


def span_of(cells: Mapping[str, str], layout: Layout, path: str) -> tuple[float, float | None]:
    """A row's start and end in seconds. An end of None is the end of the recording."""
    times = {
        name: parse_seconds(cells[name], per_second or _rate(path))
        for name, per_second in layout.per_second.items()
        if label(cells[name]) not in NO_VALUE
    }
    if times and "start" not in times and cells["start"].strip():
        raise UserError(f"it has an end, but its start is '{cells['start']}'; write 0 for the start of the file")
    start = times.get("start", 0.0)
    if layout.per_second.get("end") == SAMPLES and times.get("end") == start == 0:  # SpeechBrain's whole file
        return 0.0, None
    end = times.get("end")
    if end is None and "duration" in times:
        end = round(start + times["duration"], 9)
    return checked_span(start, end)


def refuse_times_past_the_end(sheet: Sheet, utterances: list[Utterance]) -> None:
    """Refuse times that are not those of the recordings, judging by a few rows.

    MELD, for one, gives the times at which each recording was cut from its episode.
    """
    spans = [u for u in utterances if u.start and u.end]
    sample = spans[:: len(spans) // RECORDINGS_CHECKED + 1]
    lengths = [(u, _seconds(u.path)) for u in sample]
    checked = [(u, length) for u, length in lengths if length]
    past_end = [(u, length) for u, length in checked if u.end and u.end > length + TOLERANCE_SECONDS]
    already_cut = [u for u, length in past_end if u.end and abs(u.end - u.start - length) <= TOLERANCE_SECONDS]
    all_start_late = len(checked) > 1 and all(u.start >= length for u, length in checked)
    if 2 * len(already_cut) > len(checked) or all_start_late:
        u, length = (past_end or checked)[0]
        raise UserError(
            f"{sheet.path}: its times lie past the ends of the recordings; {u.path} lasts {length:.2f} s,"
            f" and its row says {u.start:g} to {u.end:g} s. If they are not seconds, name the columns 'start_ms' and"
            f" 'end_ms', or 'start_samples' and 'end_samples'. If the recordings are already cut, the times are not"
            f" needed. {WHOLE_FILES}"
        )


def _find_unit(sheet: Sheet, layout: Layout) -> None:
    """Infer the unit of 'start' and 'end' from a 'duration' in seconds.

    SpeechBrain counts 'start' and 'stop' in samples, and its 'duration' may be that of the whole file.
    """
    names = [plain(heading) for heading in sheet.header]
    if "duration" not in names or list(layout.per_second.items()) != [("start", 1), ("end", 1)]:
        return
    start = layout.index["start"]
    end = layout.index["end"]
    duration = names.index("duration")
    try:
        spans = [(int(row[end]) - int(row[start]), parse_seconds(row[duration])) for row in sheet.rows.values()]
        ratios = [length / seconds for length, seconds in spans if length and seconds]
    except (ValueError, OverflowError, UserError):
        return
    if ratios and all(950 < ratio < 1050 for ratio in ratios):
        layout.per_second = {"start": 1000, "end": 1000}
    elif ratios and min(ratios) > 10 and (names[end] == "stop" or min(ratios) > 3000):
        layout.per_second = {"start": SAMPLES, "end": SAMPLES}
    else:
        return
    unit = "milliseconds" if layout.per_second["start"] else "samples"
    layout.notes.append(f"'{sheet.header[start]}' and '{sheet.header[end]}' are read as {unit}, to fit 'duration'")


def _refuse_unused(sheet: Sheet, layout: Layout) -> None:
    """In a table without a start column, refuse other columns that look like the times of spans."""
    used = {*layout.index.values(), *layout.raters}
    has_date = any("date" in plain(heading) for heading in sheet.header)  # then 12:30 is a time of day
    suspects = []
    clocks = []  # columns of h:mm:ss under other headings
    for index, heading in enumerate(sheet.header):
        cells = [cell for cell in map(label, sheet.column(index)[:CELLS_CHECKED]) if cell not in NO_VALUE]
        if any(cell.startswith(("[", "{")) and '"start"' in cell and 'labels"' in cell for cell in cells):
            raise UserError(
                f"{sheet.path}: the column '{heading}' holds regions as JSON;"
                " give each region a row of its own, with 'start', 'end' and 'emotion' columns"
            )
        if index in used or not cells:
            continue
        words = _words(heading)
        has_fractions = any(mark in cell for cell in cells for mark in ":.,")  # unlike counts, or ranges of ages
        names_a_time = bool(POINT_WORD.fullmatch(plain(heading)))
        if all(map(RANGE.fullmatch, cells)) and (has_fractions or names_a_time):
            suspects.append(heading)
        elif _mostly_times(cells, may_be_telephones=words in ("from", "to")):
            if EDGE_WORD.search(words) or (names_a_time and has_fractions and not has_date):
                suspects.append(heading)
            elif not has_date and all(":" in cell for cell in cells) and not re.search("dur|length", words):
                clocks.append(index)
    for left, right in pairwise(clocks):
        if right == left + 1:  # two clocks side by side are a start and an end
            suspects += [sheet.header[left], sheet.header[right]]
    if suspects:
        raise UserError(
            f"{sheet.path}: these columns look like times: {', '.join(dict.fromkeys(suspects))}. Give them in seconds,"
            f" in two columns named 'start' and 'end', or name both as in {how_to_set('start', 'HEADING')}."
            f" {WHOLE_FILES}"
        )


def _words(heading: str) -> str:
    """'StartTime' and 'start_time' both become 'start time'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.sub(r"[\W_]+", " ", label(spaced)).strip()


def _mostly_times(cells: list[str], may_be_telephones: bool) -> bool:
    """Whether most cells are times. Under 'from' and 'to', a huge number is a telephone number instead."""

    def is_time(cell: str) -> bool:
        try:
            return parse_seconds(cell) <= MAX_RECORDING_HOURS * 3600 or not may_be_telephones
        except UserError:
            return bool(re.fullmatch(r"([0-9]{2}[:;]){3}[0-9]{2}", cell))  # video's h:m:s:frame

    return 2 * sum(map(is_time, cells)) > len(cells)


def _rate(path: str) -> int:
    try:
        return _header(path, file_state(path)).rate
    except AudioError as error:
        raise UserError(f"{path}: {error}") from error


def _seconds(path: str) -> float | None:
    try:
        return _header(path, file_state(path)).seconds
    except AudioError:
        return None  # reported later, when the audio is decoded


@lru_cache(maxsize=1024)
def _header(path: str, state: str) -> _AudioHeader:
    """`state` is only a part of the cache's key, so that a changed file is read again."""
    from emofactor.audio.decode import open_stream

    with open_stream(path) as stream:
        return _AudioHeader(stream.rate, stream.seconds)
