"""Reading text as people type it, and writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import logging
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import charset_normalizer

from emofactor.util.errors import UserError

MAX_TEXT_MEGABYTES = 200
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))
ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_32": "UTF-32",
    "cp1252": "Windows-1252 (cp1252)",
    "cp932": "Shift-JIS (cp932)",
}
SIGNED_NUMBER = re.compile(r"[+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?")

log = logging.getLogger(__name__)


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT_MEGABYTES << 20:
        raise UserError(f"{path} is larger than the limit of {MAX_TEXT_MEGABYTES} MB for a list or a settings file")


def read_text(path: Path, tell: Callable[[str], object] = log.warning) -> str:
    """Read a text file, with newlines for all line ends. `tell` gets a note if the encoding is not UTF-8."""
    check_size(path)
    content = path.read_bytes()
    # A list is mostly file names, so guessing its language would mislead. Judge it by many short samples instead.
    readings = charset_normalizer.from_bytes(
        content,
        cp_isolation=list(ENCODINGS),
        steps=min(499, len(content) // 21) or 1,
        chunk_size=20,
        threshold=math.inf,
        language_threshold=math.inf,
        preemptive_behaviour=False,
    )
    best = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)  # UTF-8 if it fits
    if best is None or "\0" in str(best):
        raise UserError(f"{path} is not text in a known encoding; save it as UTF-8 (in Excel: 'CSV UTF-8' or xlsx)")
    if best.encoding != "utf_8":
        tell(f"{path.name} is not UTF-8, and was read as {ENCODINGS[best.encoding]}")
    return re.sub(r"\r*\n|\r", "\n", str(best))


def tidy(text: str) -> str:
    """Remove stray spaces, invisible marks and control characters."""
    visible = unicodedata.normalize("NFC", text).translate(INVISIBLE)
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", visible).split())


def label(text: str) -> str:
    """Labels that differ only in case or spacing are one label."""
    return tidy(text).lower()


def number(text: str) -> float:
    """Parse a finite number, with a decimal point or a decimal comma."""
    value = float(tidy(text).replace(",", ".").replace("\u2212", "-"))
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts s2 before s10."""
    parts = re.split(r"([0-9]{1,18})", text)  # every second one is a number
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return value if SIGNED_NUMBER.fullmatch(value.strip()) else f"'{value}"
    return value


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([spreadsheet_cell(cell) for cell in row] for row in rows)
    return buffer.getvalue()
