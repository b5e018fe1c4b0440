"""`forget-client`: remove all that is stored of a client, under any name, and from earlier tables too."""

import os
from typing import NamedTuple

from emofactor.calls import marks, store
from emofactor.calls.figures import Figures
from emofactor.calls.listing import Call
from emofactor.calls.owners import Owners, stored_name
from emofactor.calls.recordings import Recordings
from emofactor.store.atomic import PARTIAL_SUFFIX
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import label


class Client(NamedTuple):
    rows: list[Call]
    names: set[str]  # as they are stored
    digests: set[str]
    is_whole: bool  # false for one of the anonymous callers, who share a name


class Forgotten(NamedTuple):
    """The rows that stay, although they list one of the client's recordings."""

    shared: list[int]  # of others who are in the same recording
    renamed: list[int]  # the table has given these another name, which may be a correction


def forget(work: WorkDir, name: str) -> Forgotten | None:
    """None if nothing is stored under this name."""
    if not label(name):
        return None
    listed = store.load_calls(work)
    speakers = marks.speakers(work)
    owners = Owners(work, listed.calls, asked=[name, *speakers])
    client = _client(name, listed.calls, owners)
    identities = {owners.identity[own] for own in (name, *client.names)}
    if not client.rows and not client.digests and identities.isdisjoint(map(owners.identity.get, speakers)):
        return None
    for output in store.OUTPUTS:
        work.check_ours(output)
    rows = {call.row for call in client.rows}
    others = [call for call in listed.calls if call.row not in rows]
    sharing = [call for call in others if call.digest in client.digests]
    only_theirs = client.digests - {call.digest for call in sharing}

    figures = Figures(work)
    for call in sharing:  # its figure may be stored under this client's name only
        if result := figures.get(call, owners):
            figures.put(call, result)
    keys = set(map(fingerprint, client.names))
    figures.remove(lambda digest, key: digest in only_theirs or (digest in client.digests and key in keys))
    figures.save(work)

    recordings = Recordings(work)
    paths = {path for path, seen in recordings.seen.items() if seen.digest in client.digests}
    paths = (paths | {call.path for call in client.rows}) - {call.path for call in others} - {""}

    def is_their_mark(mark: marks.Mark) -> bool:
        is_named = bool(mark.speaker) and owners.identity.get(mark.speaker) in identities
        is_of_their_call = client.is_whole or mark.recording in client.digests
        return mark.recording in only_theirs or mark.path in paths or (is_named and is_of_their_call)

    marks.remove(work, is_their_mark)
    _remove_files(work, client.digests)
    recordings.seen = {path: seen for path, seen in recordings.seen.items() if path not in paths}
    recordings.save(work)
    if (work.root / store.FAILURES).exists():
        kept = {call.digest for call in others} - client.digests
        failures = store.load(work, store.FAILURES, stage=1)
        store.save(work, store.FAILURES, {key: why for key, why in failures.items() if store.recording_of(key) in kept})

    # The owners come last, so that the command can be repeated after a kill.
    store.save_calls(work, listed._replace(calls=others))
    for own, digests in owners.digests.items():
        digests -= client.digests if own in client.names else only_theirs
    owners.save(work)
    return Forgotten(
        shared=[call.row for call in sharing if call.digest in owners.shared],
        renamed=[call.row for call in sharing if call.digest not in owners.shared and not call.anonymous],
    )


def _client(name: str, calls: list[Call], owners: Owners) -> Client:
    if rows := [call for call in calls if call.anonymous and call.client == label(name)]:
        return Client(rows, owners.names(stored_name(rows[0])), {call.digest for call in rows} - {""}, is_whole=False)
    names = owners.names(name) - {""}  # those rows have no client
    rows = [call for call in calls if stored_name(call) in names]
    return Client(rows, names, owners.recordings(names), is_whole=True)


def _remove_files(work: WorkDir, digests: set[str]) -> None:
    """Those of these recordings, and those that speak of all clients. A timeline holds everyone in its recording."""
    for output in store.OUTPUTS:
        work.remove(output)
    root = work.root
    stored = [*root.glob(f"{store.TIMELINES}/*"), *root.glob(f"{store.EXCERPTS}/*")]
    theirs = [path for path in stored if store.recording_of(path.name) in digests]
    of_all = [root / store.SCORES, *root.glob(f"{store.CLIENT_PAGES}/*"), *root.glob("log/**/*")]
    unfinished = [path for folder in store.PRIVATE_FOLDERS for path in (root / folder).rglob(f".*{PARTIAL_SUFFIX}")]
    for path in filter(os.path.isfile, [*theirs, *of_all, *unfinished]):
        path.unlink()
    work.ledger.erase(lambda name: store.recording_of(name) in digests or name.startswith("log/"))
