"""What the recipe keeps in its work directory. All of it is readable by the owner only."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from emofactor.calls.listing import Call, identity, read_calls
from emofactor.store.atomic import PARTIAL_SUFFIX, write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError, unknown
from emofactor.util.fingerprint import file_digest, file_state

CALLS, MOMENTS, PAGE = "calls.csv", "moments.csv", "report.html"
LIST, TIMELINES, FAILURES, SCORES = "data/calls.json", "exp/timelines", "exp/failures.json", "exp/scores.json"
EXCERPTS, CLIENT_PAGES = "report/excerpts", "report"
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
    for call in (call for call in calls if not call.error):
        state, before = file_state(call.path), current.get(call.path) or known.get(call.path)
        try:
            if before and state in (before[0], ""):
                current[call.path] = before
            elif not os.path.isfile(call.path):
                raise UserError("it is not a file" if state else "no such file")
            else:
                current[call.path] = [state, file_digest(Path(call.path))]
        except (OSError, UserError) as error:
            call.error = f"{call.path}: {getattr(error, 'strerror', error)}"
            continue
        call.digest = current[call.path][1]
        owners.setdefault(identity(call.client), set()).add(call.digest)
    work.remember("owners", {client: sorted(digests) for client, digests in owners.items()})
    work.remember("recordings", known | current)
    save_calls(work, headings, calls)
    return calls


def save_calls(work: WorkDir, headings: list[str], calls: list[Call]) -> None:
    save(work, LIST, {"headings": headings, "calls": list(map(vars, calls))})


def load_calls(work: WorkDir) -> tuple[list[str], list[Call]]:
    listed = load(work, LIST, stage=0)
    return listed["headings"], [Call(**fields) for fields in listed["calls"]]


def save(work: WorkDir, name: str, value: object) -> None:
    write_bytes(work.root / name, json.dumps(value, separators=(",", ":")).encode())


def load(work: WorkDir, name: str, stage: int) -> Any:
    try:
        return json.loads((work.root / name).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise UserError(f"{work.root / name} is missing or damaged; run again with --stage {stage}") from error


def forget(work: WorkDir, client: str) -> None:
    """Removes a client's rows, voices and excerpts, and every output and log. Earlier tables' calls go too."""
    (headings, calls), owners = load_calls(work), work.recall("owners") or {}
    theirs = [call for call in calls if identity(call.client) == identity(client)]
    if not theirs and identity(client) not in owners:
        raise unknown("client", client, {*owners, *(identity(call.client) for call in calls)})
    others = [call for call in calls if identity(call.client) != identity(client)]
    digests = set(owners.pop(identity(client), ())) - {call.digest for call in others}
    for name in (CALLS, MOMENTS, PAGE):
        work.remove(name)
    root, paths = work.root, {call.path for call in theirs} - {call.path for call in others}
    stored = [*(root / TIMELINES).glob("*"), *(root / EXCERPTS).glob("*")]
    doomed = [path for path in stored if path.name.partition(".")[0] in digests]
    for path in [*doomed, root / SCORES, *(root / CLIENT_PAGES).glob("*.js"), *root.glob("log/*.log")]:
        path.unlink(missing_ok=True)
    for folder in PRIVATE_FOLDERS:  # what a killed run was writing
        for path in (root / folder).rglob(f".*{PARTIAL_SUFFIX}"):
            path.unlink()
    known = work.recall("recordings") or {}
    work.remember("recordings", {p: entry for p, entry in known.items() if p not in paths and entry[1] not in digests})
    if (root / FAILURES).exists():
        failures, kept = load(work, FAILURES, stage=1), {call.digest for call in others}
        save(work, FAILURES, {name: why for name, why in failures.items() if name.partition(".")[0] in kept})
    save_calls(work, headings, others)
    work.remember("owners", owners)  # last, so that the command can be repeated after a kill
