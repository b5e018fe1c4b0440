"""The work directory: its lock, and the ledger that tells our files from the user's."""

import fcntl
import json
import logging
import os
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from emofactor.store.atomic import PARTIAL_SUFFIX, write_bytes
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import digest, file_digest, file_state

HELD_BY_RUN = "EMOFACTOR_LOCKED"  # tells the stages of a run that it holds the lock for them
LOCK_PATIENCE_SECONDS = 1.5  # a killed run takes a moment to end
OUR_FOLDERS = (".emofactor", "data", "exp", "models", "predictions", "tables", "figures")

log = logging.getLogger(__name__)


class WorkDir:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.state = self.root / ".emofactor"

    def require_prepared(self) -> None:
        if not self.recall("experiment"):
            raise UserError(
                f"{self.root} has not been prepared; run stage 0: emofactor prepare RECIPE --work {self.root}"
            )

    def followed(self, path: str, origin: str = "") -> str:
        """A path that was noted when this directory was at `origin`. If its file came along, this is the copy."""
        origin = origin or self.recall("experiment").get("root", "")
        if not path or not origin or origin == str(self.root):
            return path
        beside = os.path.normpath(self.root / os.path.relpath(os.path.realpath(path), origin))
        return beside if os.path.exists(beside) and beside != os.path.realpath(path) else path

    def lock(self, descriptor: int | None = None) -> None:
        """Held until every process that has the lock file open ends: this one, or the shell that lends `descriptor`."""
        if os.environ.get(HELD_BY_RUN) == str(self.root):
            return
        self.state.mkdir(parents=True, exist_ok=True)
        descriptor = descriptor or os.open(self.state / "lock", os.O_CREAT | os.O_RDWR, 0o666)
        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise UserError(
                        f"another run is using {self.root}; wait for it, or choose another --work"
                    ) from None
                time.sleep(0.1)
            except OSError:
                log.warning("%s cannot be locked: do not start a second run there", self.root)
                return
        os.environ[HELD_BY_RUN] = str(self.root)
        leftovers = [path for name in OUR_FOLDERS for path in (self.root / name).rglob(f".*{PARTIAL_SUFFIX}")]
        for path in [*leftovers, *self.root.glob(f".*{PARTIAL_SUFFIX}")]:
            path.unlink()

    def log_path(self, command: str) -> Path:
        return self.root / "log" / f"{command}.log"

    def recall(self, name: str) -> Any:
        """What `remember` saved under this name, or None."""
        path = self.state / f"{name}.json"
        try:
            return json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise UserError(f"{path} is damaged; remove it and run again from stage 0") from error

    def remember(self, name: str, value: object) -> None:
        write_bytes(self.state / f"{name}.json", json.dumps(value).encode(), durable=name == "experiment")

    def is_current(self, product: str, key: str) -> bool:
        """Whether a product's files were made for this key, and are untouched."""
        made = self.recall(f"current-{product}")
        return (
            bool(key and made)
            and made["key"] == key
            and all(file_state(f"{self.root}/{name}") == state for name, state in made["files"].items())
        )

    def mark_current(self, product: str, key: str, paths: Iterable[Path]) -> None:
        states = {str(path).removeprefix(f"{self.root}/"): file_state(path) for path in paths}
        self.remember(f"current-{product}", {"key": key, "files": states})

    def is_ours(self, name: str) -> bool:
        return (self.root / name).is_file() and (file_digest(self.root / name), name) in self._ledger

    def check_ours(self, name: str) -> None:
        if os.path.lexists(path := self.root / name) and not self.is_ours(name):
            edits = ", or keep your edits and go on with --stage 1" * name.startswith("data/")
            raise UserError(f"{path} was not written by emofactor, or has been changed since; move it away{edits}")

    def write(self, name: str, content: str | bytes | memoryview) -> None:
        """Write a file with a fixed name, unless someone else's file has that name."""
        data = content.encode() if isinstance(content, str) else content
        path, entry = self.root / name, (digest(data), name)
        if entry in self._ledger and path.is_file() and file_digest(path) == entry[0]:
            return
        self.check_ours(name)
        self.state.mkdir(parents=True, exist_ok=True)
        with (self.state / "written").open("a", encoding="utf-8") as ledger:  # first, so that a crash leaves no orphan
            ledger.write("\n" + " ".join(entry))
        self._ledger.add(entry)
        write_bytes(path, data, durable=not name.startswith("exp/"))

    def remove(self, name: str) -> None:
        self.check_ours(name)
        (self.root / name).unlink(missing_ok=True)

    @cached_property
    def _ledger(self) -> set[tuple[str, str]]:
        path = self.state / "written"
        lines = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.exists() else []
        return {line.partition(" ")[::2] for line in lines}
