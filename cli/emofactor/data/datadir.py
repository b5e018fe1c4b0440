"""Kaldi data directories: read as people edit them, written sorted."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from emofactor.data.fields import parse_channel, parse_span
from emofactor.data.files import resolve
from emofactor.data.kaldi_names import kaldi_names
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
ORIGINALS_FILE = "utt2uniq"
# What Kaldi's own files cannot hold:
CHANNELS_FILE = "utt2channel"
IDS_FILE = "utt2id"  # the id without its speaker's prefix
NAMES_FILE = "spk2name"  # a name with spaces
FILES = (
    *("wav.scp", "segments", "spk2utt", *LABEL_FILES, COLUMNS_FILE, DIMENSIONS_FILE),
    *(ORIGINALS_FILE, CHANNELS_FILE, IDS_FILE, NAMES_FILE),
)
NO_LANGUAGE = "-"  # Kaldi wants a line in utt2lang for every utterance


class _Span(NamedTuple):
    recording: str  # its id in wav.scp
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def is_datadir(path: Path) -> bool:
    """A data directory, or its wav.scp."""
    return path.name == "wav.scp" or (path / "wav.scp").is_file()


def read(folder: Path, allow_pipes: bool = False, command_folder: str = "") -> Listing:
    """Commands in wav.scp run in `command_folder`, or else in the current one."""
    folder = folder if folder.is_dir() else folder.parent
    listing = Listing(sources=[folder / name for name in FILES])
    recordings = _entries(folder / "wav.scp", listing)
    has_segments = (folder / "segments").exists()
    segments = _entries(folder / "segments", listing) if has_segments else dict.fromkeys(recordings, "")
    labels = {field: _optional_entries(folder / name, listing) for name, field in LABEL_FILES.items()}
    for name, field in LABEL_FILES.items():
        without_audio = [key for key in labels[field] if key not in segments]
        listing.problems += [f"{folder / name}: '{key}' has no audio in wav.scp or segments" for key in without_audio]
    columns = _optional_entries(folder / COLUMNS_FILE, listing)
    dimensions = _optional_entries(folder / DIMENSIONS_FILE, listing)
    originals = _optional_entries(folder / ORIGINALS_FILE, listing)
    channels = _optional_entries(folder / CHANNELS_FILE, listing)
    ids = own_ids(folder)
    names = _optional_entries(folder / NAMES_FILE, listing)
    labels["speaker"] = {key: names.get(speaker, speaker) for key, speaker in labels["speaker"].items()}
    labels["language"] = {key: language for key, language in labels["language"].items() if language != NO_LANGUAGE}

    for key, line in segments.items():
        try:
            span = _parse_segment(line) if has_segments else _Span(recording=key)
            if span.recording not in recordings:
                raise UserError(f"its recording '{span.recording}' is not in wav.scp")
            source = recordings[span.recording]
            is_command = source.endswith("|")
            if is_command and not allow_pipes:
                raise UserError("wav.scp gives a command for it; pass --allow-pipes if you trust this directory")
            own_labels: dict[str, Any] = {
                field: _tidy_label(field, entries[key]) for field, entries in labels.items() if key in entries
            }
            own_labels.setdefault("speaker", "")
            original = originals.get(key, key)
            utterance = Utterance(
                id=ids.get(key, key),
                original="" if original == key else ids.get(original, original),
                columns=_columns(columns[key]) if key in columns else (),
                dimensions=_dimensions(dimensions[key]) if key in dimensions else (),
                path=source[:-1].strip() if is_command else resolve(source, folder),
                command_folder=(command_folder or os.getcwd()) if is_command else "",
                start=span.start,
                end=span.end,
                channel=parse_channel(channels[key], first=0) if key in channels else span.channel,
                **own_labels,
            )
            listing.utterances.append(utterance)
        except UserError as error:
            listing.problems.append(f"{folder}, utterance '{key}': {error}")
    if ids:  # the prefixes were only for Kaldi's order
        listing.utterances.sort(key=lambda utterance: utterance.id)
    return listing


def own_ids(folder: Path) -> dict[str, str]:
    """The id in the directory's files -> the id in archives and results, where they differ."""
    return _optional_entries(folder / IDS_FILE, Listing())


def _tidy_label(field: str, text: str) -> str:
    """Only a speaker's name keeps its case."""
    return tidy(text) if field == "speaker" else label(text)


def _parse_segment(text: str) -> _Span:
    recording, *rest = text.split()
    if len(rest) not in (2, 3):
        raise UserError("a line of segments is: utterance recording start end [channel]")
    to_the_end = re.fullmatch(r"-1([.,]0*)?", rest[1])
    start, end = parse_span(rest[0], "" if to_the_end else rest[1])
    channel = parse_channel(rest[2], first=0) if len(rest) == 3 else None
    return _Span(recording, start, end, channel)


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
    """Read lines of 'key value'. Faults go to the listing's problems."""
    entries: dict[str, str] = {}
    text = read_text(path, listing.notes.append).replace("\ufeff", "")
    for line_number, line in enumerate(text.split("\n"), 1):
        match line.strip().split(maxsplit=1):
            case [key]:
                listing.problems.append(f"{path}, line {line_number}: '{key}' has no value")
            case [key, value]:
                first = entries.setdefault(key, value)
                if first != value and label(first) != label(value):
                    listing.problems.append(f"{path}, line {line_number}: '{key}' is both '{first}' and '{value}'")
    return entries


def _optional_entries(path: Path, listing: Listing) -> dict[str, str]:
    return _entries(path, listing) if path.exists() else {}


def needs_segments(utterances: Iterable[Utterance]) -> bool:
    return any(u.start or u.end is not None for u in utterances)


def render(utterances: Iterable[Utterance]) -> dict[str, str]:
    """File name -> content. Empty files are left out. Kaldi's scripts accept them if every segment has an end."""
    listed = list(utterances)
    names = kaldi_names(listed)
    segmented = needs_segments(listed)
    has_copies = any(u.original for u in listed)
    no_language = NO_LANGUAGE if any(u.language for u in listed) else ""
    entries: dict[str, dict[str, str]] = {name: {} for name in FILES}
    recording_ids: dict[str, str] = {}  # a recording takes the id of its first utterance
    by_speaker = defaultdict(list)
    for key, u in sorted((names.utterances[u.id], u) for u in listed):
        source = f"{u.path} |" if u.command_folder else u.path
        recording_id = recording_ids.setdefault(source, key) if segmented else key
        speaker = names.speakers[u.speaker]
        by_speaker[speaker].append(key)
        values = {name: getattr(u, field) for name, field in LABEL_FILES.items()} | {
            "wav.scp": source if recording_id == key else "",
            "segments": f"{recording_id} {u.start!r} {-1 if u.end is None else u.end!r}" if segmented else "",
            "utt2spk": speaker,
            "utt2lang": u.language or no_language,
            COLUMNS_FILE: _as_json(u.columns),
            DIMENSIONS_FILE: _as_json(u.dimensions),
            ORIGINALS_FILE: (names.utterances.get(u.original, u.original) or key) if has_copies else "",
            CHANNELS_FILE: "" if u.channel is None else str(u.channel),
            IDS_FILE: "" if key == u.id else u.id,
        }
        for name, value in values.items():
            if value:
                entries[name][key] = value
    entries["spk2utt"] = {speaker: " ".join(keys) for speaker, keys in by_speaker.items() if speaker}
    entries[NAMES_FILE] = {speaker: name for name, speaker in names.speakers.items() if speaker != name}
    return {name: "".join(f"{key} {own[key]}\n" for key in sorted(own)) for name, own in entries.items() if own}


def _as_json(pairs: Columns | Ratings) -> str:
    return json.dumps(dict(pairs), ensure_ascii=False) if pairs else ""
