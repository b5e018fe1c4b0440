"""The files log/COMMAND.jobs of a work directory. The user may edit them, and planning never undoes an edit."""

import os
from collections.abc import Iterable
from pathlib import Path

from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import digest


def list_path(work: WorkDir, command: str) -> Path:
    return work.root / "log" / f"{command}.jobs"


def planned_path(work: WorkDir, command: str) -> Path:
    """The list as it was planned. This file exists only while the list is edited."""
    return work.root / "log" / f"{command}.jobs.planned"


def is_edited(work: WorkDir, command: str) -> bool:
    """As `write_list` last found it."""
    return planned_path(work, command).exists()


def write_list(work: WorkDir, command: str, lines: Iterable[str]) -> None:
    """An edited list stays. If the plan is no longer the one that the user edited, that is an error."""
    path = list_path(work, command)
    name = work.ledger.name(path)
    content = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
    mark = digest(content)
    if os.path.lexists(path) and path.read_bytes() != content and not work.is_ours(name):
        planned = planned_path(work, command)
        write_bytes(planned, content, durable=False)
        if not work.ledger.is_claimed(name, mark):
            raise UserError(
                f"{path} was edited, and the plan has changed since. It was left as it is, and the new plan is"
                f" {planned.name}. Move your list away, run again, and then repeat your edits in the new one"
            )
        return
    work.ledger.claim({name: mark})
    work.write(name, content)
    if work.ledger.claims[name] != [mark]:  # an edit that brings back an earlier plan is an edit too
        work.ledger.record(claims={name: [mark]})
    planned_path(work, command).unlink(missing_ok=True)
