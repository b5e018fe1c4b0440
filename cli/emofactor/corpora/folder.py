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
    outer_names = {label(parts[0]) for parts in sorted_files.values()}
    inner_names = {label(parts[1]) for parts in sorted_files.values()}
    emotion_level = _emotion_level(outer_names, inner_names, settings)
    utterances = [
        Utterance(
            id="",
            path=str(path),
            speaker=tidy(parts[1 - emotion_level]),
            emotion=label(parts[emotion_level]),
            split=splits.get(path, ""),
        )
        for path, parts in sorted_files.items()
    ]
    return Listing(with_ids(utterances), problems=problems, notes=passed_over(root))


def _emotion_level(outer: set[str], inner: set[str], settings: Settings) -> int:
    """0 if the outer folders name the emotions, and 1 if the inner ones do."""
    if settings["folders"] != "auto":
        return settings["folders"].split("/").index("emotion")
    words = EMOTION_WORDS.keys() | {label(settings["neutral"]), *settings["mapping"]}
    if bool(words & outer) == bool(words & inner):
        raise UserError(
            f"cannot tell whether the folders '{min(outer)}' or '{min(inner)}' name emotions; in a --config file,"
            " set 'labels: {folders: emotion/speaker}' or 'speaker/emotion'"
        )
    return 1 if words & inner else 0
