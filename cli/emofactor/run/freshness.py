"""Which archives are up to date, and which are the user's own."""

import logging
from pathlib import Path
from typing import NamedTuple

from emofactor.run.runnable import Runnable
from emofactor.stages import STAGES
from emofactor.store import archive, rows
from emofactor.store.ledger import Ledger
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state

REMEDY = "It was left as it is. Move it away, and the next run makes it again."

log = logging.getLogger(__name__)


class Seen(NamedTuple):
    state: str  # of the file
    content: str  # a digest of what it holds
    mark: str  # its fingerprint; empty if it was changed after it was written


class Archives:
    """The archives as the ledger knows them. An outdated output is replaced, as its command alone would do."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._checked: dict[Path, Seen] = {}  # spares asking the file system again for each job
        self._unsaved: dict[str, Seen] = {}

    def key(self, job: Runnable) -> str:
        """The fingerprint that the job's output should have."""
        return job.fingerprint(lambda path: self.look(path).content)

    def is_ready(self, job: Runnable, key: str) -> bool:
        if not job.output.exists():
            return False
        try:
            if self.look(job.output).mark == key:
                return True
        except UserError:
            pass  # it is no sound archive
        job.check_output()
        return False

    def look(self, path: Path) -> Seen:
        if path not in self._checked:
            state = file_state(path)
            known = self.ledger.seen.get(self.ledger.name(path))
            if known and known[0] == state:
                self._checked[path] = Seen(*known)
            else:
                header, content = self._read(path)
                self._note(path, Seen(state, content, header.fingerprint if content == header.checksum else ""))
        return self._checked[path]

    def claim(self, keys: dict[Runnable, str]) -> None:
        self.ledger.claim({self.ledger.name(job.output): key for job, key in keys.items()})

    def written(self, path: Path, key: str, checksum: str) -> None:
        self._note(path, Seen(file_state(path), checksum, key))

    def holders(self, keys: set[str]) -> dict[str, Path]:
        """For those of these fingerprints that some archive has, that archive."""
        self.save()
        candidates = [self.ledger.root / name for name, (_, _, mark) in self.ledger.seen.items() if mark in keys]
        marks = {path: self.look(path).mark for path in candidates if path.exists()}
        return {mark: path for path, mark in marks.items() if mark in keys}

    def is_ours(self, path: Path) -> bool:
        return self.ledger.is_claimed(self.ledger.name(path), self.look(path).mark)

    def look_again(self) -> None:
        """After another program has run, which may have changed any file."""
        self.save()
        self._checked.clear()

    def save(self) -> None:
        self.ledger.record(seen=self._unsaved)
        self._unsaved = {}

    def _read(self, path: Path) -> tuple[archive.Header, str]:
        return rows.content(path, whole=True)

    def _note(self, path: Path, seen: Seen) -> None:
        self._checked[path] = seen
        self._unsaved[self.ledger.name(path)] = seen


class GuardedArchives(Archives):
    """Those of a recipe. An output that the user wrote or edited is never replaced: it stands in for the job's."""

    def is_ready(self, job: Runnable, key: str) -> bool:
        if not job.output.exists():
            return False
        if self.look(job.output).mark == key:
            return True
        if self.is_ours(job.output):
            return False
        self._accept_users_own(job, key)
        return True

    def users_own(self) -> set[Path]:
        """The archives that stand in for a job's output."""
        stand_ins = {self.ledger.root / name: basis for name, basis in self.ledger.basis.items()}
        return {
            path for path, basis in stand_ins.items() if isinstance(basis, dict) and basis["state"] == file_state(path)
        }

    def _accept_users_own(self, job: Runnable, key: str) -> None:
        stage = STAGES[job.command]
        name = self.ledger.name(job.output)
        state = self.look(job.output).state
        earlier = self.ledger.basis.get(name)
        if not earlier or earlier["state"] != state:
            self.ledger.record(basis={name: {"state": state, "key": key}})
        elif earlier["key"] != key:
            raise UserError(
                f"{job.output} is your own, and its inputs or settings have changed since it was written;"
                f" write it again, or move it away and run stage {stage.number}"
            )
        may_lack_header = stage.kind in ("features", "factors")  # any HDF5 file of vectors will do
        if rows.content(job.output)[0].kind or not may_lack_header:
            try:
                archive.read_header(job.output, stage.kind)
            except UserError as error:
                raise UserError(f"{error}\n{REMEDY}") from error
        log.warning("%s was not written by this recipe, or was changed since; it is used as it is", job.output)

    def _read(self, path: Path) -> tuple[archive.Header, str]:
        try:
            return super()._read(path)
        except UserError as error:
            if path.is_relative_to(self.ledger.root / "exp"):
                raise UserError(f"{error}\n{REMEDY}") from error
            raise
