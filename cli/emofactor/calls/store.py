"""What the recipe keeps in its work directory. All of it is readable by the owner only."""

import json
import os
from typing import Any, NamedTuple

from emofactor.calls.listing import Call
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError

CALLS = "calls.csv"
MOMENTS = "moments.csv"
PAGE = "report.html"
OUTPUTS = (CALLS, MOMENTS, PAGE)
MARKS_TABLE = "marks.csv"  # the user's
LIST = "data/calls.json"
MARKS = "data/marks.json"
TIMELINES = "exp/timelines"
FAILURES = "exp/failures.json"
SCORES = "exp/scores.json"
FIGURES = "exp/figures.json"
EXCERPTS = "report/excerpts"
CLIENT_PAGES = "report"
PRIVATE_FOLDERS = (".emofactor", "data", "exp", "log", "report")


class Listed(NamedTuple):
    headings: list[str]
    calls: list[Call]
    is_folder: bool = False  # the rows were made from the names of files


def claim(work: WorkDir) -> None:
    """Refuses to replace what is not the recipe's own."""
    if not work.recall("calls"):
        for name in PRIVATE_FOLDERS[1:]:
            if any((work.root / name).glob("*")):
                raise UserError(f"{work.root / name} is not of the calls recipe; choose another --work")
    for name in OUTPUTS:
        work.check_ours(name)
    if os.listdir(work.root) == [work.state.name]:
        work.root.chmod(0o700)
    for name in PRIVATE_FOLDERS:
        (work.root / name).mkdir(exist_ok=True)
        (work.root / name).chmod(0o700)
    (work.state / "lock").chmod(0o600)


def save_calls(work: WorkDir, listed: Listed) -> None:
    save(work, LIST, listed._asdict() | {"calls": list(map(vars, listed.calls))})


def load_calls(work: WorkDir) -> Listed:
    listed = load(work, LIST, stage=0)
    return Listed(**listed | {"calls": [Call(**call) for call in listed["calls"]]})


def save(work: WorkDir, name: str, value: object) -> None:
    write_bytes(work.root / name, json.dumps(value, separators=(",", ":")).encode())


def load(work: WorkDir, name: str, stage: int) -> Any:
    try:
        return json.loads((work.root / name).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise UserError(f"{work.root / name} is missing or damaged; run again with --stage {stage}") from error


def recording_of(name: str) -> str:
    """The name of a timeline or an excerpt starts with the digest of its recording."""
    return os.path.basename(name).partition(".")[0]
