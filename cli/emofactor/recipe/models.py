"""models/: the saved models of today's labels and settings. Earlier ones are moved aside, never deleted."""

import logging
from pathlib import Path

from emofactor.data.utterance import CLEAN
from emofactor.recipe.plan import Plan
from emofactor.store import archive
from emofactor.util.fingerprint import digest, file_digest, fingerprint

EARLIER = "earlier"

log = logging.getLogger(__name__)


def publish(plan: Plan, made: list[Path]) -> list[Path]:
    """Copies those of the models that are among `made`, and returns their new paths."""
    folder, published = plan.work.root / "models", []
    for system, source in plan.models.items():
        if source in made:
            name, content = f"models/{system}.h5", source.read_bytes()
            plan.work.check_ours(name)
            if (path := plan.work.root / name).exists() and file_digest(path) != digest(content):
                _move_aside(path)
            plan.work.write(name, content)
            plan.work.remember(f"basis-{system}", _basis(plan))
            published.append(path)
    if plan.rows and plan.rows[0].folds[0].scores in made:
        for path in sorted(folder.glob("*.h5")):
            if path.stem in plan.models or not plan.work.is_ours(f"models/{path.name}"):
                continue
            if _outdated(plan, path):
                log.warning("%s is of earlier labels or audio; it is now %s", path, _move_aside(path))
            else:
                log.warning("%s is from an earlier run, and has that run's settings", path)
    return published


def _basis(plan: Plan) -> str:
    """The audio and the labels that a model would be made from today."""
    utterances = plan.final_training().utterances.where(lambda u: u.condition == CLEAN)
    return fingerprint([utterances.column(field) for field in ("digest", "speaker", "emotion", "dimensions")])


def _outdated(plan: Plan, path: Path) -> bool:
    if (basis := plan.work.recall(f"basis-{path.stem}")) is not None:
        return basis != _basis(plan)
    header, tree = archive.read(path)
    labels = set(plan.final_training().utterances.column("emotion"))
    return header.kind == "model" and ("none" not in tree or set(tree["none"]["classifier"]["classes"]) != labels)


def _move_aside(path: Path) -> Path:
    (folder := path.with_name(EARLIER)).mkdir(exist_ok=True)
    return path.replace(folder / f"{path.stem}-{file_digest(path)[:8]}.h5")
