"""Copies of a recording at another speed, or with noise, as Kaldi's scripts make them. They train, and never test."""

import re
from collections import defaultdict

from emofactor.data.listing import Listing
from emofactor.data.utterance import SPEED_PREFIX, Utterance

# Unlike a speed, such a word marks a copy only if the name without it is that of a like recording.
AUGMENTED = re.compile(r"^(rev\d+|reverb|noise|music|babble)[-_]|-(reverb|noise|music|babble)$")


def without_speed(name: str) -> str:
    return SPEED_PREFIX.sub("", name)


def settle(listing: Listing) -> None:
    """Each copy gets the id of its `original`, and that one's speaker and split."""
    utterances = [u._replace(speaker=without_speed(u.speaker)) for u in listing.utterances]
    by_id = {u.id: u for u in utterances}
    families = defaultdict(list)
    for u in utterances:
        families[_first_name(u, by_id)].append(u)
    at_own_speed = {u.speaker for u in utterances if not u.speed}

    settled = {}
    for name, members in families.items():
        original = min(members, key=lambda u: (u.id != name, bool(u.speed), u.id))
        is_missing = original.speed and original.speaker in at_own_speed  # else one of the copies stands in for it
        for u in members:
            origin = name if is_missing else "" if u is original else original.id
            settled[u.id] = u._replace(original=origin, speaker=original.speaker, split=original.split)

    copies = [u for u in settled.values() if u.original]
    moved = sum(u.split != by_id[u.id].split for u in copies)
    listing.utterances = [settled[u.id] for u in utterances]
    if copies:
        listing.notes.append(
            f"{len(copies)} of {len(utterances)} recordings are copies, such as {copies[0].id} of {copies[0].original}."
            " They train where their originals do, and are never tested"
        )
    if moved:
        listing.notes.append(f"{moved} copies are listed in another split than their originals, and were moved to it")


def _first_name(u: Utterance, by_id: dict[str, Utterance]) -> str:
    """The name of the recording that it was made from, through any copies of copies; or its own."""
    seen = {u.id}
    name = _made_from(u, by_id)
    while name in by_id and name not in seen:
        seen.add(name)
        name = _made_from(by_id[name], by_id)
    return name


def _made_from(u: Utterance, by_id: dict[str, Utterance]) -> str:
    if u.original:
        return u.original
    plain = by_id.get(AUGMENTED.sub("", u.id))
    if plain and plain is not u and (plain.speaker, plain.emotion) == (AUGMENTED.sub("", u.speaker), u.emotion):
        return plain.id
    return without_speed(u.id)
