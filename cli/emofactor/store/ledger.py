"""The one record of a work directory: which files are ours, and what they are up to date with.

On disk it is a journal. Each line is a JSON object of changes to the tables, so a crash loses at most the last line.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from emofactor.store.atomic import write_bytes
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_digest, file_state, fingerprint

MAX_LINES = 20  # a longer journal is rewritten as one line


class Ledger:
    """Without a `path` it is kept in memory only. Files inside `root` are named relative to it."""

    def __init__(self, root: Path, path: Path | None = None) -> None:
        self.root = root
        self.path = path
        # File -> the marks that we wrote there. A mark is a file's digest, or an intact archive's fingerprint.
        self.claims: dict[str, list[str]] = {}
        # Archive -> its file state, content digest and mark, so that it is hashed only once.
        self.seen: dict[str, list[str]] = {}
        # File that outlives its inputs (a saved model, the user's own archive) -> what it was made for.
        self.basis: dict[str, Any] = {}
        # Finished step -> its key, its files, and a digest of their states.
        self.steps: dict[str, dict[str, Any]] = {}
        if path and path.exists():
            self._replay(path)
        elif path:
            self._take_over_older_records(path.parent)

    def name(self, path: Path | str) -> str:
        return str(path).removeprefix(f"{self.root}/")

    def record(self, **changes: dict[str, Any]) -> None:
        """Set entries of the named tables, and save them."""
        if not any(changes.values()):
            return
        self._apply(changes)
        if self.path:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("a", encoding="utf-8") as journal:
                    journal.write("\n" + json.dumps(changes))
            except OSError as error:
                raise UserError(f"cannot write {self.path}: {error.strerror}") from error

    def claim(self, marks: dict[str, str]) -> None:
        """Call this before writing the files, so that a crash leaves none of ours looking like the user's."""
        new = {name: mark for name, mark in marks.items() if not self.is_claimed(name, mark)}
        self.record(claims={name: [*self.claims.get(name, ()), mark] for name, mark in new.items()})

    def is_claimed(self, name: str, mark: str) -> bool:
        return mark in self.claims.get(name, ())

    def finish(self, step: str, key: str, paths: Iterable[Path | str]) -> None:
        """Note that a step is done for this key, with the files that it read or wrote."""
        names = list(dict.fromkeys(map(self.name, paths)))
        self.record(steps={step: {"key": key, "files": names, "states": self._states(names)}})

    def is_finished(self, step: str, key: str) -> bool:
        """Whether the step was done for this key, and its files are untouched. An empty key never matches."""
        done = self.steps.get(step)
        if not key or not done:
            return False
        return done["key"] == key and done["states"] == self._states(done["files"])

    def erase(self, is_doomed: Callable[[str], bool]) -> None:
        """Leave no trace of the files whose names are doomed."""
        for table in (self.claims, self.seen, self.basis):
            for name in list(filter(is_doomed, table)):
                del table[name]
        self.steps.clear()
        self._rewrite()

    def _states(self, names: list[str]) -> str:
        return fingerprint([file_state(name if name.startswith("/") else f"{self.root}/{name}") for name in names])

    def _tables(self) -> dict[str, dict[str, Any]]:
        return {"claims": self.claims, "seen": self.seen, "basis": self.basis, "steps": self.steps}

    def _apply(self, changes: dict[str, dict[str, Any]]) -> None:
        tables = self._tables()
        for table, entries in changes.items():
            tables[table].update(entries)

    def _replay(self, path: Path) -> None:
        lines = path.read_bytes().split(b"\n")
        for line in lines:
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # a line that a crash cut short
                self._apply(json.loads(line))
        if len(lines) > MAX_LINES:
            self._rewrite()

    def _rewrite(self) -> None:
        if self.path:
            write_bytes(self.path, json.dumps(self._tables()).encode())

    def _take_over_older_records(self, state: Path) -> None:
        """Release 0.2.0 kept these in several files."""
        written = state / "written"
        if not written.exists():
            return
        for line in written.read_text(encoding="utf-8", errors="replace").split("\n"):
            mark, _, name = line.partition(" ")
            self.claims.setdefault(name, []).append(mark)
        archives = self.root / "exp" / ".ledger.json"
        with suppress(OSError, ValueError, KeyError):
            self.claims |= {
                f"exp/{name}": marks for name, marks in json.loads(archives.read_bytes())["ordered"].items()
            }
        for path in self.root.glob("log/*.jobs"):
            self.claims[self.name(path)] = [file_digest(path)]
        models = list(state.glob("basis-*.json"))
        for path in models:
            with suppress(ValueError):
                self.basis[f"models/{path.stem.removeprefix('basis-')}.h5"] = json.loads(path.read_bytes())
        self._rewrite()
        for path in [written, archives, *models, *state.glob("current-*.json"), state / "watched.json"]:
            path.unlink(missing_ok=True)
