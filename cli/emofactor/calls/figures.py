"""The latest result of every call that was ever scored. It outlives the recording, the model and the release."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from emofactor.calls import store
from emofactor.calls.listing import Call
from emofactor.calls.owners import Owners, stored_name
from emofactor.calls.result import Result
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import fingerprint

UNNAMED_MODEL = "an earlier model"
RESULT_FIELDS = [field.name for field in fields(Result)]


class Figures:
    """On disk, the key of a result is DIGEST.CHANNEL.CLIENT, where CLIENT is a fingerprint of the stored name."""

    def __init__(self, work: WorkDir) -> None:
        self._sides: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)  # DIGEST.CHANNEL -> CLIENT -> result
        if (work.root / store.FIGURES).exists():
            for key, result in store.load(work, store.FIGURES, stage=2).items():
                side, _, client = key.rpartition(".")
                self._sides[side][client] = result
        elif (work.root / store.SCORES).exists():  # of release 0.2.0
            for row in store.load(work, store.SCORES, stage=2)["calls"]:
                if not row["failed"]:
                    call = Call(row["row"], [], "", row["client"], channel=row["channel"], digest=row["digest"])
                    self.put(call, _result(row))

    def get(self, call: Call, owners: Owners) -> Result | None:
        """A channel has one speaker, whatever the table called them. In a mix, the figure is that client's only."""
        results = self._sides.get(_side(call), {})
        if not results:
            return None
        clients = set(map(fingerprint, owners.names(stored_name(call))))
        own = [result for client, result in results.items() if client in clients]
        if not own and call.channel:
            own = list(results.values())
        return _result(own[-1]) if own else None

    def put(self, call: Call, result: Result) -> None:
        results = self._sides[_side(call)]
        client = fingerprint(stored_name(call))
        results.pop(client, None)  # the latest comes last
        results[client] = vars(result)

    def remove(self, is_doomed: Callable[[str, str], bool]) -> None:
        """`is_doomed` takes a digest, and the fingerprint of a stored name."""
        for side, results in self._sides.items():
            digest = store.recording_of(side)
            self._sides[side] = {client: own for client, own in results.items() if not is_doomed(digest, client)}

    def save(self, work: WorkDir) -> None:
        flat = {f"{side}.{client}": own for side, results in self._sides.items() for client, own in results.items()}
        store.save(work, store.FIGURES, flat)


def _side(call: Call) -> str:
    return f"{call.digest}.{call.channel or 0}"


def _result(stored: dict[str, Any]) -> Result:
    result = Result(**{name: stored[name] for name in RESULT_FIELDS if name in stored})
    result.model = result.model or UNNAMED_MODEL
    return result
