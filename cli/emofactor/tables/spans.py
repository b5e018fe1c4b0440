"""The times in a table. They are used or refused: ignoring them would score the whole file."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from emofactor.audio import MAX_RECORDING_HOURS, AudioError
from emofactor.data.fields import NO_VALUE, checked_span, parse_seconds
from emofactor.data.utterance import Utterance
from emofactor.tables.columns import SAMPLES, Layout, how_to_set, plain
from emofactor.tables.sheets import Sheet
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state
from emofactor.util.text import label

EDGE_WORD = re.compile(
    r"\b(start|beg(inn?)?|onset|offset|stop|finish|ende?)(time|frame|sample|sec|ms|pos|point|zeit|[0-9])?s?\b"
    r"|\b(from|to|until|von|bis|anfang|d[ée]but|fin|in[ií]cio|inizio|t ?[01]|[tx] ?(min|max))\b"
    r"|(start|onset)\b|^(tc|time)? ?(in|out)$|開始|終了|开始|结束|시작|종료"
)
POINT_WORD = re.compile(r"(time(stamp|code)?s?|position|span|segment|interval|region)(s|sec|seconds|ms)?")
RANGE = re.compile(r"[\[(]?([0-9][0-9:.,]*) ?s? ?(?:-+>?|–|to|, |;) ?([0-9][0-9:.,]*) ?s?[\])]?")
LOOKED_AT = 200  # cells of a column
PROBED = 9  # recordings
TOLERANCE_SECONDS = 0.5
WHOLE_FILES = f"To use the whole files, give {how_to_set('start')}"


def settle(sheet: Sheet, layout: Layout) -> None:
    """Refuses times that would go unused, and finds the unit of SpeechBrain's."""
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
    return checked_span(start, times.get("end", round(start + times["duration"], 9) if "duration" in times else None))


def refuse_foreign_clock(sheet: Sheet, utterances: list[Utterance]) -> None:
    """Corpora of clips, such as MELD, give the times at which each clip was cut from its episode."""
    late = [u for u in utterances if u.start and u.end]
    probed = [(u, length) for u in late[:: len(late) // PROBED + 1] if (length := _seconds(u.path))]
    past = [(u, length) for u, length in probed if u.end and u.end > length + TOLERANCE_SECONDS]
    cut = [u for u, length in past if u.end and abs(u.end - u.start - length) <= TOLERANCE_SECONDS]
    if 2 * len(cut) > len(probed) or (len(probed) > 1 and all(u.start >= length for u, length in probed)):
        u, length = past[0]
        raise UserError(
            f"{sheet.path}: its times lie past the ends of the recordings; {u.path} lasts {length:.2f} s,"
            f" and its row says {u.start:g} to {u.end:g} s. If they are not seconds, name the columns 'start_ms' and"
            f" 'end_ms', or 'start_samples' and 'end_samples'. If the clips are already cut, the times are not"
            f" needed. {WHOLE_FILES}"
        )


def _find_unit(sheet: Sheet, layout: Layout) -> None:
    """SpeechBrain counts 'start' and 'stop' in samples, beside a 'duration' in seconds that may be the file's."""
    names = [plain(heading) for heading in sheet.header]
    if "duration" not in names or list(layout.per_second.items()) != [("start", 1), ("end", 1)]:
        return
    start, end, duration = layout.index["start"], layout.index["end"], names.index("duration")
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
    used, clocks = {*layout.index.values(), *layout.raters}, []
    is_dated = any("date" in plain(heading) for heading in sheet.header)  # then a clock tells the time of day
    suspects = []
    for index, heading in enumerate(sheet.header):
        cells = [cell for cell in map(label, sheet.column(index)[:LOOKED_AT]) if cell not in NO_VALUE]
        if any(cell.startswith(("[", "{")) and '"start"' in cell and 'labels"' in cell for cell in cells):
            raise UserError(
                f"{sheet.path}: the column '{heading}' holds regions as JSON;"
                " give each region a row of its own, with 'start', 'end' and 'emotion' columns"
            )
        if index in used or not cells:
            continue
        words = re.sub(r"[\W_]+", " ", label(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))).strip()
        is_fine = any(mark in cell for cell in cells for mark in ":.,")  # not a count, nor a range of ages
        is_point = bool(POINT_WORD.fullmatch(plain(heading)))
        if all(map(RANGE.fullmatch, cells)) and (is_fine or is_point):
            suspects.append(heading)
        elif _mostly_times(cells, in_seconds=words in ("from", "to")):
            if EDGE_WORD.search(words) or (is_point and is_fine and not is_dated):
                suspects.append(heading)
            elif not is_dated and all(":" in cell for cell in cells) and not re.search("dur|length", words):
                clocks.append(index)
    suspects += [sheet.header[i] for pair in pairwise(clocks) if pair[1] == pair[0] + 1 for i in pair]
    if suspects:
        raise UserError(
            f"{sheet.path}: these columns look like times: {', '.join(dict.fromkeys(suspects))}. Give them in seconds,"
            f" in two columns named 'start' and 'end', or name both as in {how_to_set('start', 'HEADING')}."
            f" {WHOLE_FILES}"
        )


def _mostly_times(cells: list[str], in_seconds: bool) -> bool:
    """`in_seconds` tells a span's 'from' and 'to' from a call's telephone numbers."""

    def is_time(cell: str) -> bool:
        try:
            return parse_seconds(cell) <= MAX_RECORDING_HOURS * 3600 or not in_seconds
        except UserError:
            return bool(re.fullmatch(r"([0-9]{2}[:;]){3}[0-9]{2}", cell))  # video's h:m:s:frame

    return 2 * sum(map(is_time, cells)) > len(cells)


def _rate(path: str) -> int:
    try:
        return _header(path, file_state(path))[0]
    except AudioError as error:
        raise UserError(f"{path}: {error}") from error


def _seconds(path: str) -> float | None:
    try:
        return _header(path, file_state(path))[1]
    except AudioError:
        return None  # told when the audio is read


@lru_cache(maxsize=1024)
def _header(path: str, state: str) -> tuple[int, float | None]:
    from emofactor.audio.decode import open_stream

    with open_stream(path) as stream:
        return stream.rate, stream.seconds
