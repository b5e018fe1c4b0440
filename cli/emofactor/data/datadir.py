"""Kaldi data directories: read as people edit them, written sorted."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from emofactor.data.fields import parse_channel, parse_span
from emofactor.data.files import resolve
from emofactor.data.listing import Listing
from emofactor.data.utterance import Columns, Ratings, Utterance
from emofactor.util.errors import UserError
from emofactor.util.text import label, number, read_text, tidy

# file -> field of an utterance
LABEL_FILES = {
    "utt2spk": "speaker",
    "utt2emo": "emotion",
    "utt2lang": "language",
    "utt2split": "split",
    "utt2subset": "subset",
    "utt2order": "order",
}
COLUMNS_FILE = "utt2columns"  # a JSON object for each utterance
DIMENSIONS_FILE = "utt2dimensions"  # likewise
FILES = ("wav.scp", "segments", *LABEL_FILES, COLUMNS_FILE, DIMENSIONS_FILE)


def is_datadir(path: Path) -> bool:
    """A data directory, or its wav.scp."""
    return path.name == "wav.scp" or (path / "wav.scp").is_file()


def read(folder: Path, allow_pipes: bool = False, command_folder: str = "") -> Listing:
    folder = folder if folder.is_dir() else folder.parent
    listing = Listing(sources=[folder / name for name in FILES])
    recordings = _entries(folder / "wav.scp", listing)
    has_segments = (folder / "segments").exists()
    segments = _entries(folder / "segments", listing) if has_segments else dict.fromkeys(recordings, "")
    labels = {
        field: _entries(folder / name, listing) for name, field in LABEL_FILES.items() if (folder / name).exists()
    }
    for name, field in LABEL_FILES.items():
        strangers = [key for key in labels.get(field, ()) if key not in segments]
        listing.problems += [f"{folder / name}: '{key}' has no audio in wav.scp or segments" for key in strangers]
    columns, dimensions = (
        _entries(folder / name, listing) if (folder / name).exists() else {} for name in (COLUMNS_FILE, DIMENSIONS_FILE)
    )
    for key, segment in segments.items():
        try:
            recording, span = _segment(segment) if has_segments else (key, {})
            if recording not in recordings:
                raise UserError(f"its recording '{recording}' is not in wav.scp")
            source, piped = recordings[recording], recordings[recording].endswith("|")
            if piped and not allow_pipes:
                raise UserError("wav.scp gives a command for it; pass --allow-pipes if you trust this directory")
            fields: dict[str, Any] = {
                field: (tidy if field == "speaker" else label)(of.get(key, "")) for field, of in labels.items()
            }
            fields["columns"] = _columns(columns[key]) if key in columns else ()
            fields["dimensions"] = _dimensions(dimensions[key]) if key in dimensions else ()
            utterance = Utterance(key, source[:-1].strip() if piped else resolve(source, folder), speaker="")
            folder_of_command = (command_folder or os.getcwd()) if piped else ""
            listing.utterances.append(utterance._replace(command_folder=folder_of_command, **span, **fields))
        except UserError as error:
            listing.problems.append(f"{folder}, utterance '{key}': {error}")
    return listing


def _segment(text: str) -> tuple[str, dict]:
    recording, *rest = text.split()
    if len(rest) not in (2, 3):
        raise UserError("a line of segments is: utterance recording start end [channel]")
    start, end = parse_span(rest[0], "" if re.fullmatch(r"-1([.,]0*)?", rest[1]) else rest[1])
    return recording, {"start": start, "end": end, "channel": parse_channel(rest[2], first=0) if rest[2:] else None}


def _columns(text: str) -> Columns:
    try:
        return tuple((name, str(cell)) for name, cell in json.loads(text).items())
    except (ValueError, AttributeError, RecursionError) as error:
        raise UserError(f'a line of {COLUMNS_FILE} is: utterance {{"column": "value", ...}}') from error


def _dimensions(text: str) -> Ratings:
    try:
        return tuple((label(name), number(str(rating))) for name, rating in json.loads(text).items())
    except (ValueError, AttributeError, RecursionError) as error:
        raise UserError(f'a line of {DIMENSIONS_FILE} is: utterance {{"arousal": 3.5, ...}}') from error


def _entries(path: Path, listing: Listing) -> dict[str, str]:
    entries: dict[str, str] = {}
    for place, line in enumerate(read_text(path, listing.notes.append).replace("\ufeff", "").split("\n"), 1):
        match line.strip().split(maxsplit=1):
            case [key]:
                listing.problems.append(f"{path}, line {place}: '{key}' has no value")
            case [key, value] if (first := entries.setdefault(key, value)) != value and label(first) != label(value):
                listing.problems.append(f"{path}, line {place}: '{key}' is both '{first}' and '{value}'")
    return entries


def render(utterances: Iterable[Utterance]) -> dict[str, str]:
    """File name -> content. Files with nothing to say are left out."""
    ordered = sorted(utterances, key=lambda utterance: utterance.id)
    segmented = any(u.start or u.end is not None or u.channel is not None for u in ordered)
    lines: dict[str, list[str]] = {name: [] for name in FILES}
    recordings: dict[str, str] = {}
    for u in ordered:
        source = f"{u.path} |" if u.command_folder else u.path
        if not segmented or recordings.setdefault(source, u.id) == u.id:
            lines["wav.scp"].append(f"{u.id} {source}")
        if segmented:
            channel = "" if u.channel is None else f" {u.channel}"
            lines["segments"].append(
                f"{u.id} {recordings[source]} {u.start!r} {-1 if u.end is None else u.end!r}{channel}"
            )
        for name, field in LABEL_FILES.items():
            if value := getattr(u, field):
                lines[name].append(f"{u.id} {value}")
        for name, pairs in {COLUMNS_FILE: u.columns, DIMENSIONS_FILE: u.dimensions}.items():
            if pairs:
                lines[name].append(f"{u.id} {json.dumps(dict(pairs), ensure_ascii=False)}")
    return {name: "\n".join(content) + "\n" for name, content in lines.items() if content}
