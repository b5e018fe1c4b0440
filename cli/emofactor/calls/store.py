"""What the recipe keeps in its work directory. All of it is readable by the owner only."""

import json
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from emofactor.calls.listing import Call, identity, read_calls
from emofactor.store.atomic import PARTIAL_SUFFIX, write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError, unknown
from emofactor.util.fingerprint import file_digest, file_state, fingerprint

CALLS = "calls.csv"
MOMENTS = "moments.csv"
PAGE = "report.html"
LIST = "data/calls.json"
TIMELINES = "exp/timelines"
FAILURES = "exp/failures.json"
SCORES = "exp/scores.json"
FIGURES = "exp/figures.json"
EXCERPTS = "report/excerpts"
CLIENT_PAGES = "report"
PRIVATE_FOLDERS = (".emofactor", "data", "exp", "log", "report")


def claim(work: WorkDir) -> None:
    """Refuses to replace what is not the recipe's own."""
    if not work.recall("calls"):
        for name in PRIVATE_FOLDERS[1:]:
            if any((work.root / name).glob("*")):
                raise UserError(f"{work.root / name} is not of the calls recipe; choose another --work")
    for name in (CALLS, MOMENTS, PAGE):
        work.check_ours(name)
    if os.listdir(work.root) == [work.state.name]:
        work.root.chmod(0o700)
    for name in PRIVATE_FOLDERS:
        (work.root / name).mkdir(exist_ok=True)
        (work.root / name).chmod(0o700)
    (work.state / "lock").chmod(0o600)


def prepare(work: WorkDir, table: Path, tell: Callable[[str], object]) -> list[Call]:
    """Reads the table, and names each recording by its content. One that has gone keeps its name, and so its result."""
    headings, calls = read_calls(table, tell)
    known = work.recall("recordings") or {}  # path -> its state and its digest
    owners = {client: set(digests) for client, digests in (work.recall("owners") or {}).items()}
    current: dict[str, list[str]] = {}
    for call in calls:
        if call.error:
            continue
        try:
            current[call.path] = _state_and_digest(call.path, current.get(call.path) or known.get(call.path))
        except (OSError, UserError) as error:
            call.error = f"{call.path}: {getattr(error, 'strerror', error)}"
            continue
        _, call.digest = current[call.path]
        owners.setdefault(identity(call.client), set()).add(call.digest)
    work.remember("owners", {client: sorted(digests) for client, digests in owners.items()})
    work.remember("recordings", known | current)
    save_calls(work, headings, calls)
    return calls


def _state_and_digest(path: str, known: list[str] | None) -> list[str]:
    state = file_state(path)
    if known and (not state or state == known[0]):
        return known
    if not os.path.isfile(path):
        raise UserError("it is not a file" if state else "no such file")
    return [state, file_digest(Path(path))]


def save_calls(work: WorkDir, headings: list[str], calls: list[Call]) -> None:
    save(work, LIST, {"headings": headings, "calls": list(map(vars, calls))})


def load_calls(work: WorkDir) -> tuple[list[str], list[Call]]:
    listed = load(work, LIST, stage=0)
    return listed["headings"], [Call(**call) for call in listed["calls"]]


def save(work: WorkDir, name: str, value: object) -> None:
    write_bytes(work.root / name, json.dumps(value, separators=(",", ":")).encode())


def load(work: WorkDir, name: str, stage: int) -> Any:
    try:
        return json.loads((work.root / name).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise UserError(f"{work.root / name} is missing or damaged; run again with --stage {stage}") from error


def figure_key(digest: str, channel: int | None, client: str) -> str:
    return f"{digest}.{channel or 0}{_client_key(client)}"


def load_figures(work: WorkDir) -> dict[str, dict[str, Any]]:
    """The latest result of every call that was ever scored. It outlives the recording, the model and the release."""
    if (work.root / FIGURES).exists():
        return load(work, FIGURES, stage=2)
    rows = load(work, SCORES, stage=2)["calls"] if (work.root / SCORES).exists() else []  # of release 0.2.0
    of_call = {field.name for field in fields(Call)} - {"error"}
    return {
        figure_key(row["digest"], row["channel"], row["client"]): {name: row[name] for name in row.keys() - of_call}
        for row in rows
        if not row["failed"]
    }


def _client_key(client: str) -> str:
    return f".{fingerprint(identity(client))}"


def forget(work: WorkDir, client: str) -> None:
    """Remove a client's rows, timelines and excerpts, from earlier tables too; and every output and log."""
    headings, calls = load_calls(work)
    owners = work.recall("owners") or {}
    theirs = [call for call in calls if identity(call.client) == identity(client)]
    others = [call for call in calls if identity(call.client) != identity(client)]
    if not theirs and identity(client) not in owners:
        raise unknown("client", client, {*owners, *(identity(call.client) for call in calls)})
    kept_digests = {call.digest for call in others}
    digests = set(owners.pop(identity(client), ())) - kept_digests
    paths = {call.path for call in theirs} - {call.path for call in others}

    figures = load_figures(work)
    save(work, FIGURES, {key: own for key, own in figures.items() if not key.endswith(_client_key(client))})
    _remove_files(work, digests)
    work.ledger.erase(lambda name: _recording_of(name) in digests or name.startswith("log/"))
    known = work.recall("recordings") or {}
    kept = {
        path: [state, digest] for path, (state, digest) in known.items() if path not in paths and digest not in digests
    }
    work.remember("recordings", kept)
    if (work.root / FAILURES).exists():
        failures = load(work, FAILURES, stage=1)
        save(work, FAILURES, {name: why for name, why in failures.items() if _recording_of(name) in kept_digests})
    save_calls(work, headings, others)
    work.remember("owners", owners)  # last, so that the command can be repeated after a kill


def _remove_files(work: WorkDir, digests: set[str]) -> None:
    """Those of these recordings, and those that speak of all clients."""
    for name in (CALLS, MOMENTS, PAGE):
        work.remove(name)
    root = work.root
    stored = [*root.glob(f"{TIMELINES}/*"), *root.glob(f"{EXCERPTS}/*")]
    theirs = [path for path in stored if _recording_of(path.name) in digests]
    shared = [root / SCORES, *root.glob(f"{CLIENT_PAGES}/*.js"), *root.glob("log/*.log"), *root.glob("log/*.jobs*")]
    unfinished = [path for folder in PRIVATE_FOLDERS for path in (root / folder).rglob(f".*{PARTIAL_SUFFIX}")]
    for path in [*theirs, *shared, *unfinished]:
        path.unlink(missing_ok=True)


def _recording_of(name: str) -> str:
    """The name of a timeline or an excerpt starts with the digest of its recording."""
    return os.path.basename(name).partition(".")[0]
