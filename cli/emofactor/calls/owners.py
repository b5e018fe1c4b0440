"""Whose recordings the work directory has seen, under every name that a table has given them."""

from collections import defaultdict
from collections.abc import Iterable

from emofactor.calls.identity import ANONYMOUS, NOBODY, identities
from emofactor.calls.listing import Call
from emofactor.store.workdir import WorkDir
from emofactor.util.text import tidy


def stored_name(call: Call) -> str:
    """Stored figures are found by this, so it must stay as it is in every release."""
    return ANONYMOUS if call.anonymous else tidy(call.client).casefold()


class Owners:
    """`calls` are the table's. `asked` are further names to look up, which are not stored."""

    def __init__(self, work: WorkDir, calls: list[Call], asked: Iterable[str] = ()) -> None:
        self.digests = {name: set(digests) for name, digests in (work.recall("owners") or {}).items()}
        # Recordings that have had two clients who were both in the table. They are no sign of a change of name.
        self.shared = set(work.recall("shared") or ())
        listed = {stored_name(call) for call in calls}
        self.identity = identities([*self.digests, *listed, *asked])
        self._listed = {self.identity[name] for name in listed}
        self._spellings = defaultdict(set)
        for name in (*self.digests, *listed):
            self._spellings[self.identity[name]].add(name)
        self._holders = defaultdict(set)  # digest -> identities
        for name, digests in self.digests.items():
            for digest in digests:
                self._holders[digest].add(self.identity[name])
        self._names: dict[str, set[str]] = {}
        self.add(calls)

    def add(self, calls: list[Call]) -> None:
        """Note the recordings of those calls whose digests are known."""
        listing = defaultdict(set)
        for call in calls:
            if call.digest:
                name = stored_name(call)
                self.digests.setdefault(name, set()).add(call.digest)
                listing[call.digest].add(self.identity[name])
        named = self._listed - {NOBODY}
        for digest, clients in listing.items():
            if len(clients | (self._holders[digest] & named)) > 1:
                self.shared.add(digest)
            self._holders[digest] |= clients
        self._names.clear()

    def names(self, name: str) -> set[str]:
        """A client's stored names: each spelling, and each name that has left the table and had their recordings."""
        start = self.identity[name]
        if start not in self._names:
            found = {start}
            waiting = [] if start == NOBODY else [start]
            while waiting:
                digests = self.recordings(self._spellings[waiting.pop()]) - self.shared
                earlier = {holder for digest in digests for holder in self._holders[digest]}
                earlier = earlier - found - self._listed - {NOBODY}
                found |= earlier
                waiting += earlier
            self._names[start] = {spelling for client in found for spelling in self._spellings[client]}
        return self._names[start]

    def recordings(self, names: Iterable[str]) -> set[str]:
        return {digest for name in names for digest in self.digests.get(name, ())}

    def holders(self, digest: str) -> set[str]:
        """The identities of all who have had this recording."""
        return self._holders.get(digest, set())

    def save(self, work: WorkDir) -> None:
        owned = self.recordings(self.digests)
        work.remember("shared", sorted(self.shared & owned))
        work.remember("owners", {name: sorted(digests) for name, digests in self.digests.items() if digests})
