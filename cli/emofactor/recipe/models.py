"""models/: the saved models of today's labels and settings. Earlier ones are moved aside, never deleted."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from emofactor.data.utterance import CLEAN
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import digest, file_digest, fingerprint

if TYPE_CHECKING:
    from emofactor.recipe.plan import Plan

EARLIER = "earlier"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Planned:
    """What the stages need to know of the plan to fill models/."""

    sources: dict[str, str]  # system -> the archive in exp/ that is its model
    first_scores: str  # once this archive is made, models of earlier runs are checked
    basis: str  # a digest of the audio and the labels that a model is made from
    emotions: list[str]


def note_planned(plan: "Plan") -> None:
    utterances = plan.final_training().utterances.where(lambda u: u.condition == CLEAN)
    planned = Planned(
        sources={system: str(source) for system, source in plan.models.items()},
        first_scores=str(plan.rows[0].folds[0].scores) if plan.rows else "",
        basis=fingerprint([utterances.column(field) for field in ("digest", "speaker", "emotion", "dimensions")]),
        emotions=sorted(set(utterances.column("emotion"))),
    )
    plan.work.remember("models", asdict(planned))


def publish(work: WorkDir, made: Iterable[Path]) -> list[Path]:
    """Copy those of the models that are among `made`, and return their new paths."""
    planned = Planned(**work.recall("models"))
    ready = set(map(str, made))
    published = [
        _publish(work, system, Path(source), planned.basis)
        for system, source in planned.sources.items()
        if source in ready
    ]
    if planned.first_scores in ready:
        _check_earlier_models(work, planned)
    return published


def _publish(work: WorkDir, system: str, source: Path, basis: str) -> Path:
    name = f"models/{system}.h5"
    path = work.root / name
    content = source.read_bytes()
    work.check_ours(name)
    if path.exists() and file_digest(path) != digest(content):
        _move_aside(path)
    work.write(name, content)
    work.ledger.record(basis={name: basis})
    return path


def _check_earlier_models(work: WorkDir, planned: Planned) -> None:
    for path in sorted(work.root.glob("models/*.h5")):
        if path.stem in planned.sources or not work.is_ours(work.ledger.name(path)):
            continue
        if _is_outdated(work, planned, path):
            log.warning("%s is of earlier labels or audio; it is now %s", path, _move_aside(path))
        else:
            log.warning("%s is from an earlier run, and has that run's settings", path)


def _is_outdated(work: WorkDir, planned: Planned, path: Path) -> bool:
    from emofactor.store import archive

    if basis := work.ledger.basis.get(work.ledger.name(path)):
        return basis != planned.basis
    header, tree = archive.read(path)
    if header.kind != "model":
        return False
    return "none" not in tree or sorted(tree["none"]["classifier"]["classes"]) != planned.emotions


def _move_aside(path: Path) -> Path:
    folder = path.with_name(EARLIER)
    folder.mkdir(exist_ok=True)
    return path.replace(folder / f"{path.stem}-{file_digest(path)[:8]}.h5")
