"""A recording is known by the digest of its content. One that has gone keeps its digest, and so its figures."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

from emofactor.audio import SUFFIXES
from emofactor.calls.listing import NOT_ANSWERED, Call
from emofactor.calls.owners import Owners, stored_name
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import file_digest, file_state
from emofactor.util.text import label

HEADER_BYTES = 100  # Asterisk leaves a header without sound when nobody answers


class Seen(NamedTuple):
    state: str  # of the file; empty once it has gone
    digest: str
    dates: Sequence[str] = ()  # of its rows


class Recordings:
    """What was last seen at each path, in the order of seeing."""

    def __init__(self, work: WorkDir) -> None:
        self.seen = {path: Seen(*entry) for path, entry in (work.recall("recordings") or {}).items()}

    def save(self, work: WorkDir) -> None:
        work.remember("recordings", self.seen)

    def note(self, calls: list[Call]) -> None:
        """Keep the dates of these calls, by which they are recognised in another folder."""
        dates = defaultdict(set)
        for call in calls:
            if call.path in self.seen and self.seen[call.path].digest == call.digest:
                dates[call.path].add(call.date)
        for path, own in dates.items():
            state, digest, _ = self.seen.pop(path)
            self.seen[path] = Seen(state, digest, sorted(own))

    def is_replaced(self, path: str, digest: str) -> bool:
        """Whether the file that had this digest now has other content."""
        seen = self.seen.get(path)
        if not seen or file_state(path) in ("", seen.state):
            return False
        try:
            return file_digest(Path(path)) != digest
        except OSError:
            return True

    def identify(self, calls: list[Call], owners: Owners) -> None:
        """Give each call its digest, or the reason why it has none."""
        missing = []
        for call in calls:
            try:
                call.digest = self._digest(call)
            except OSError as error:
                call.digest = ""
                call.error = f"{call.path}: {error.strerror}"
            if not call.digest and not call.error:
                missing.append(call)
        owners.add(calls)
        self._recognise(missing, calls, owners)
        for call in missing:
            call.digest = self._digest(call)
            if not call.digest and call.answered:
                call.error = f"{call.path}: no such file"
            elif not call.digest:
                call.unrecorded = NOT_ANSWERED
        owners.add(calls)
        self.note(calls)

    def _digest(self, call: Call) -> str:
        state = file_state(call.path)
        seen = self.seen.get(call.path)
        if seen and state in ("", seen.state):
            return seen.digest
        if not state or (not call.answered and os.path.getsize(call.path) < HEADER_BYTES):
            return ""
        if not os.path.isfile(call.path):
            raise OSError(0, "it is not a file")
        self.seen[call.path] = Seen(state, file_digest(Path(call.path)))
        return self.seen[call.path].digest

    def _recognise(self, missing: list[Call], calls: list[Call], owners: Owners) -> None:
        """A file that has gone, from a path never seen, is its client's recording of that name and date."""
        if not missing:
            return
        by_name = defaultdict(list)
        for path, seen in reversed(self.seen.items()):
            parts = _parts(path)
            for client in owners.holders(seen.digest):
                for date in seen.dates or [""]:
                    by_name[client, date, parts[0]].append((parts, seen.digest))
        matches = []
        for call in missing:
            parts = _parts(call.path)
            written = _parts(call.written)
            for client in {owners.identity[name] for name in owners.names(stored_name(call))}:
                # Earlier releases kept no dates. Then all that the table writes of the path must match.
                undated = [one for one in by_name[client, "", parts[0]] if one[0][: len(written)] == written]
                for own, digest in [*by_name[client, call.date, parts[0]], *undated]:
                    matches.append((len(list(takewhile(bool, map(eq, own, parts)))), call, digest))
        taken = {(call.client, call.date, call.digest) for call in calls}
        for _, call, digest in sorted(matches, key=lambda match: -match[0]):  # the most folders in common first
            if call.path not in self.seen and (call.client, call.date, digest) not in taken:
                taken.add((call.client, call.date, digest))
                self.seen[call.path] = Seen("", digest)


def _parts(path: str) -> list[str]:
    """A file's name without its extension, and then its folders, from the innermost."""
    text = label(path).strip('"').replace("\\", "/")
    stem, suffix = os.path.splitext(text)
    return [part for part in reversed((stem if suffix in SUFFIXES else text).split("/")) if part not in (".", "..")]
