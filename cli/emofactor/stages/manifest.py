"""The DATA and LIST arguments of the stage commands, and the manifest in which a recipe joins its corpora."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from emofactor.corpora import background, checks, custom
from emofactor.data import datadir
from emofactor.data.selection import Selection
from emofactor.data.utterance import CLEAN, COPIES, Utterance
from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError, raise_all
from emofactor.util.fingerprint import file_state

SUFFIX = ".utts"
MAX_NAMED = 10


def render(utterances: Iterable[Utterance]) -> str:
    """One JSON object a line, for each scanned utterance."""
    defaults = Utterance._field_defaults
    records = ({k: v for k, v in u._asdict().items() if k not in defaults or v != defaults[k]} for u in utterances)
    return "".join(json.dumps(record) + "\n" for record in records)


def read(path: Path, labels: Settings, labelled: bool, allow_pipes: bool) -> dict[str, Utterance]:
    """By id: a manifest, a table, a folder or a data directory."""
    if path.suffix == SUFFIX:
        return _read_manifest(path, file_state(path))
    path = path.absolute()
    listing = (
        custom.read(path, labels, allow_pipes) if labelled else background.read(path, allow_pipes, labels["columns"])
    )
    raise_all(f"{path} cannot be used", [*listing.problems, *checks.listing_problems(listing.utterances, labelled)])
    if not listing.utterances:
        raise UserError(f"{path} holds no recordings")
    return {u.key: u for u in listing.utterances}


@lru_cache(maxsize=1)
def _read_manifest(path: Path, state: str) -> dict[str, Utterance]:
    with path.open(encoding="utf-8") as lines:
        return {u.key: u for u in (_parsed(json.loads(line)) for line in lines)}


def _parsed(record: Settings) -> Utterance:
    pairs: Settings = {name: tuple(map(tuple, record[name])) for name in ("columns", "dimensions") if name in record}
    return Utterance(**record | pairs)


def selection(path: Path, listed: Path) -> Selection:
    """The utterances of a manifest that a list names."""
    return _selection(path, listed, file_state(path), file_state(listed))


@lru_cache(maxsize=64)  # every system of a fold asks for the same ones
def _selection(path: Path, listed: Path, state: str, list_state: str) -> Selection:
    return Selection(look_up(_read_manifest(path, state), read_list(listed), path))


def read_list(path: Path) -> list[str]:
    """The first word of each line, so a utt2spk or a wav.scp is a list too."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    keys = [line.split()[0] for line in lines if line.strip()]
    if not keys:
        raise UserError(f"{path} lists no utterances")
    ids = datadir.own_ids(path.parent)
    return list(dict.fromkeys(ids.get(key, key) for key in keys))


def look_up(found: dict[str, Utterance], keys: Iterable[str], source: Path) -> list[Utterance]:
    """ID@CONDITION is a degraded copy of ID."""
    chosen = []
    missing = []
    for key in keys:
        name, _, condition = (key, "", CLEAN) if key in found else key.rpartition("@")
        if name not in found or condition not in (CLEAN, *COPIES):
            missing.append(key)
        else:
            chosen.append(found[name] if condition == CLEAN else found[name].under(condition))
    raise_all(f"{source} lacks {len(missing)} of the utterances, such as", missing[:MAX_NAMED])
    return chosen
