"""A corpus as folders: emotion/speaker/file, or speaker/emotion/file; either may lie in train/ and test/."""

from pathlib import Path

from emofactor.data.emotions import EMOTION_WORDS
from emofactor.data.files import audio_files, passed_over
from emofactor.data.listing import Listing, with_ids
from emofactor.data.utterance import SPLIT_NAMES, Utterance
from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError
from emofactor.util.text import label, tidy


def read(root: Path, settings: Settings) -> Listing:
    files = audio_files(root)
    if not files:
        raise UserError(f"{root} holds no audio files, and no wav.scp")
    levels = {path: path.relative_to(root).parts[:-1] for path in files}
    splits = {}
    if {label(parts[0]) for parts in levels.values() if parts} <= SPLIT_NAMES.keys():
        splits = {path: label(parts[0]) for path, parts in levels.items() if parts}
        levels = {path: parts[1:] for path, parts in levels.items()}
    sorted_files = {path: parts for path, parts in levels.items() if len(parts) >= 2}
    if not sorted_files:
        raise UserError(
            f"{root} does not say who speaks: sort the files into emotion/speaker/ folders, or list them in a table"
        )
    problems = [
        f"{path} is not inside an emotion's and a speaker's folder" for path in files if path not in sorted_files
    ]
    emotion = _emotion_level([{label(parts[level]) for parts in sorted_files.values()} for level in (0, 1)], settings)
    utterances = [
        Utterance("", str(path), tidy(parts[1 - emotion]), label(parts[emotion]), split=splits.get(path, ""))
        for path, parts in sorted_files.items()
    ]
    return Listing(with_ids(utterances), problems, passed_over(root))


def _emotion_level(names: list[set[str]], settings: Settings) -> int:
    if settings["folders"] != "auto":
        return settings["folders"].split("/").index("emotion")
    words = EMOTION_WORDS.keys() | {label(settings["neutral"]), *settings["mapping"]}
    outer, inner = (not words.isdisjoint(level) for level in names)
    if outer == inner:
        raise UserError(
            f"cannot tell whether the folders '{min(names[0])}' or '{min(names[1])}' name emotions; in a --config file,"
            " set 'labels: {folders: emotion/speaker}' or 'speaker/emotion'"
        )
    return int(inner)
