"""The work directory: its lock, its saved options, and writing files without harm to the user's."""

import fcntl
import json
import logging
import os
import time
from functools import cached_property
from pathlib import Path
from typing import Any

from emofactor.store.atomic import PARTIAL_SUFFIX, write_bytes
from emofactor.store.ledger import Ledger
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import digest, file_digest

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

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.root, self.state / "ledger")

    def is_ours(self, name: str) -> bool:
        path = self.root / name
        return path.is_file() and self.ledger.is_claimed(name, file_digest(path))

    def check_ours(self, name: str) -> None:
        path = self.root / name
        if os.path.lexists(path) and not self.is_ours(name):
            remedy = "move it away"
            if name.startswith("data/"):
                remedy += ", or keep your edits and go on with --stage 1"
            raise UserError(f"{path} was not written by emofactor, or has been changed since; {remedy}")

    def write(self, name: str, content: str | bytes | memoryview) -> None:
        """Write a file with a fixed name, unless someone else's file has that name."""
        data = content.encode() if isinstance(content, str) else content
        path = self.root / name
        mark = digest(data)
        if self.ledger.is_claimed(name, mark) and path.is_file() and file_digest(path) == mark:
            return
        self.check_ours(name)
        self.ledger.claim({name: mark})
        write_bytes(path, data, durable=not name.startswith(("exp/", "log/")))

    def remove(self, name: str) -> None:
        self.check_ours(name)
        (self.root / name).unlink(missing_ok=True)
