"""Which of the changed settings a row or a saved model rests on. In doubt, it rests on them."""

import re
from typing import TYPE_CHECKING

from emofactor.data.utterance import CLEAN
from emofactor.system.changes import Change
from emofactor.util.resources import PACKAGED_BACKGROUND

if TYPE_CHECKING:
    from emofactor.recipe.plan import Plan, Row


def behind_row(plan: "Plan", row: "Row") -> list[Change]:
    if not plan.experiment.changes:
        return []
    task = row.task
    names = "|".join(map(re.escape, sorted(plan.config.tasks, key=len, reverse=True)))
    tasks = [] if task.joint else re.findall(rf"(?:^|[-+])({names})(?=$|[-+])", task.name)
    augments = bool(row.conditions[1:]) if plan.config.augmentation else _would_augment(plan, row)
    background = row.folds[0].training.background
    return behind_system(plan, row.system, list(task.corpora), background, augments, tasks)


def _would_augment(plan: "Plan", row: "Row") -> bool:
    """Whether the row would train on degraded copies, had the user not turned them off."""
    augmented = plan.config.systems[row.system].augment
    if row.task.condition != CLEAN or row.norm in augmented:
        return True
    return row.norm != "pooled" and (plan.recipe.rows_like_models or "none" in augmented)


def behind_system(
    plan: "Plan", system: str, corpora: list[str], background: str, augments: bool, tasks: list[str]
) -> list[Change]:
    """`tasks` are the entries of the settings that chose its recordings; with none, any may have."""
    config = plan.config
    representations = config.representations_of(system)
    on_background = any(entry.on_background for entry in representations)
    own_background = on_background and plan.corpora[background].model != str(PACKAGED_BACKGROUND)
    by_speaker = any(entry.by_speaker for entry in representations)
    used_entries = {
        "systems": [system],
        "backends": [config.systems[system].backend],
        "representations": config.systems[system].vectors,
        "features": [config.features_of(entry) for entry in representations],
        "tasks": tasks or list(config.tasks),
        "corpora": corpora,
    }
    reads_own_corpus = any(plan.corpora[name].own for name in corpora)
    is_used = {
        "labels": reads_own_corpus,
        "columns": reads_own_corpus,
        "augmentation": augments,
        "general": False,
        "background": on_background,
        "background.ubm": own_background,
        "background.hours": own_background and not plan.experiment.sources[background]["path"],
        "background.eigenvoices": own_background and by_speaker,
        "background.degraded": augments and by_speaker,
    }

    def matters(change: Change) -> bool:
        section, _, rest = change.key.partition(".")
        name = rest.partition(".")[0]
        if section in used_entries:
            return name in used_entries[section]
        return is_used.get(f"{section}.{name}", is_used.get(section, True))

    return list(filter(matters, plan.experiment.changes))
