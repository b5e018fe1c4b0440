"""BanglaSER: named like RAVDESS, mode-state-emotion-intensity-statement-repetition-actor, with other emotion codes."""

import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.files import audio_files
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

EMOTIONS = ("happy", "sad", "angry", "surprised", "neutral")
NAME = r"0[13]-01-(?P<emotion>0[1-5])-0[12]-(?P<statement>0[123])-(?P<repetition>0[123])-(?P<actor>\d\d)"
ONLY_RAVDESS = r"0[123]-0[12]-0[678](-\d\d){4}"  # emotion codes that BanglaSER does not have


def read(root: Path) -> Listing:
    listing = by_file_name(root, NAME, partial(_utterance, _actors_folders(root)))
    listing.notes += [
        f"{Path(u.path).name} lies in the folder of actor {u.speaker}, and counts as that actor's"
        for u in listing.utterances
        if not Path(u.path).stem.endswith(u.speaker)
    ]
    if listing.utterances and not distinctive_file(root):
        raise UserError(f"{root} has no third statement or repetition, so it seems to hold RAVDESS, not BanglaSER")
    for path in audio_files(root):
        if re.fullmatch(ONLY_RAVDESS, path.stem):
            raise UserError(f"{path} is of RAVDESS, whose emotion codes differ; keep BanglaSER in a folder of its own")
    return listing


def distinctive_file(root: Path) -> Path | None:
    """A file that must be BanglaSER's, because RAVDESS has no third statement or repetition."""
    for path in audio_files(root):
        name = re.fullmatch(NAME, path.stem)
        if name and "03" in (name["statement"], name["repetition"]):
            return path
    return None


def _actors_folders(root: Path) -> dict[Path, str]:
    """The actor of each folder that is named after one, and holds mostly that actor's files."""
    named: dict[Path, Counter[str]] = defaultdict(Counter)
    for path in audio_files(root):
        if name := re.fullmatch(NAME, path.stem):
            named[path.parent][name["actor"]] += 1
    return {
        folder: actor
        for folder, counts in named.items()
        for actor, count in counts.items()
        if 2 * count > counts.total() and int(actor) in map(int, re.findall(r"[0-9]+", folder.name))
    }


def _utterance(actors: dict[Path, str], name: re.Match[str], path: str) -> Utterance:
    """The folder says who speaks: one of actor 19's published files has the name of one of actor 3's."""
    actor = actors.get(Path(path).parent, name["actor"])
    key = name[0] if actor == name["actor"] else f"{name[0]}-actor{actor}"
    emotion = EMOTIONS[int(name["emotion"]) - 1]
    return Utterance(id=key, path=path, speaker=actor, emotion=emotion, language="bn")
