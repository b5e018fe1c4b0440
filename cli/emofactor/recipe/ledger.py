"""Which archives in exp/ are up to date, and which are the user's own."""

import json
import logging
from enum import Enum, auto
from pathlib import Path

from emofactor.stages import STAGES
from emofactor.stages.job import Job
from emofactor.store import archive, rows
from emofactor.store.atomic import write_bytes
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state

REMEDY = "It was left as it is. Move it away, and the next run makes it again."

log = logging.getLogger(__name__)


class State(Enum):
    READY = auto()  # up to date, or the user's own
    TO_DO = auto()  # missing, or ours and outdated


class Ledger:
    """An archive is ours if a job of this directory was to write it with its fingerprint, and its checksum holds."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / ".ledger.json"
        try:
            saved = json.loads(self.path.read_bytes()) if self.path.exists() else {}
        except ValueError as error:
            raise UserError(f"{self.path} is damaged; remove {folder} and run again") from error
        self.ordered: dict[str, list[str]] = saved.get("ordered", {})  # name -> the fingerprints of its jobs so far
        self.seen: dict[str, list[str]] = saved.get("seen", {})  # name -> file state, content, fingerprint if intact
        self.users: dict[str, list[str]] = saved.get("users", {})  # name -> file state, the fingerprint it stood in for
        self._checked: dict[Path, list[str]] = {}

    def save(self) -> None:
        content = {"ordered": self.ordered, "seen": self.seen, "users": self.users}
        write_bytes(self.path, json.dumps(content).encode(), durable=False)

    def name(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.folder}/")

    def _look(self, path: Path) -> list[str]:
        if path not in self._checked:
            name, state = self.name(path), file_state(path)
            if self.seen.get(name, [None])[0] != state:
                try:
                    header, content = rows.content(path)
                except UserError as error:
                    raise UserError(f"{error}\n{REMEDY}" if path.is_relative_to(self.folder) else error) from error
                self.seen[name] = [state, content, header.fingerprint * (content == header.checksum)]
            self._checked[path] = self.seen[name]
        return self._checked[path]

    def key(self, job: Job) -> str:
        """The fingerprint that the job's output should have. Its inputs must exist."""
        return job.fingerprint(lambda path: self._look(path)[1])

    def state(self, job: Job, key: str) -> State:
        name = self.name(job.output)
        earlier = self.users.pop(name, None)
        if not job.output.exists():
            return State.TO_DO
        state, _, found = self._look(job.output)
        if found == key:
            return State.READY
        if found in self.ordered.get(name, ()):
            return State.TO_DO
        self.users[name] = earlier if earlier and earlier[0] == state else [state, key]
        if self.users[name][1] != key:
            raise UserError(
                f"{job.output} is your own, and its inputs or settings have changed since it was written;"
                f" write it again, or move it away and run stage {STAGES[job.command].number}"
            )
        if rows.content(job.output)[0].kind or STAGES[job.command].kind not in ("features", "factors"):
            try:
                archive.read_header(job.output, STAGES[job.command].kind)
            except UserError as error:
                raise UserError(f"{error}\n{REMEDY}") from error
        log.warning("%s was not written by this recipe, or was changed since; it is used as it is", job.output)
        return State.READY

    def order(self, keys: dict[Job, str]) -> None:
        """Before the jobs run, so that a crash leaves no archive unaccounted for."""
        for job, key in keys.items():
            if key not in (known := self.ordered.setdefault(self.name(job.output), [])):
                known.append(key)
        self.save()

    def written(self, path: Path, key: str, checksum: str) -> None:
        self._checked[path] = self.seen[self.name(path)] = [file_state(path), checksum, key]

    def holders(self, keys: set[str]) -> dict[str, tuple[Path, str]]:
        """For those of these fingerprints that some archive has: its path and its checksum."""
        paths = [self.folder / name for name, (_, _, key) in self.seen.items() if key in keys]
        seen = {path: self._look(path) for path in paths if path.exists()}
        return {key: (path, checksum) for path, (_, checksum, key) in seen.items() if key in keys}

    def is_ours(self, path: Path) -> bool:
        return self._look(path)[2] in self.ordered.get(self.name(path), ())
