"""Text as people type it, and as spreadsheets must receive it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import webencodings

from emofactor.errors import UserError

MAX_TEXT_MEGABYTES = 200
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT_MEGABYTES << 20:
        raise UserError(f"{path} is larger than the limit of {MAX_TEXT_MEGABYTES} MB for a list or a settings file")


def read_text(path: Path) -> str:
    """UTF-8, or what the byte-order mark says, with every line end as a newline."""
    check_size(path)
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(
            f"{path}, line {line}: not UTF-8 text; save it as UTF-8 (in Excel: 'CSV UTF-8' or xlsx)"
        ) from error
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8")
    return re.sub(r"\r*\n|\r", "\n", text)


def tidy(text: str) -> str:
    """Without stray spaces, invisible marks and control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", unicodedata.normalize("NFC", text).translate(INVISIBLE)).split())


def label(text: str) -> str:
    """Labels that differ only in case or spacing are one label."""
    return tidy(text).lower()


def number(text: str) -> float:
    """With a decimal point or a decimal comma."""
    value = float(tidy(text).replace(",", ".").replace("\u2212", "-"))
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts s2 before s10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", text))], text


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([spreadsheet_cell(cell) for cell in row] for row in rows)
    return buffer.getvalue()
