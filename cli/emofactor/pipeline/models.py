"""Writing models/<system>.h5: everything that prediction needs, and no recording's data."""

import logging

from emofactor.pipeline.experiment import BACKGROUND
from emofactor.pipeline.plan import Plan, Variant
from emofactor.store.fingerprint import fingerprint

log = logging.getLogger(__name__)


def save(plan: Plan, command: str) -> list[str]:
    """The models that are complete after this command; returns their names."""
    if command == "train-eigenvoices" and plan.experiment.name == BACKGROUND:
        plan.work.write(name := "models/background.h5", plan.extras[0].path.read_bytes())
        return [name]
    if command != "score" or not plan.rows:
        return []
    for path in sorted((plan.work.root / "models").glob("*.h5")):
        if path.stem not in plan.models:
            log.warning("models/%s is from an earlier run, and may not match today's labels or settings", path.name)
    return [_save(plan, system, variants) for system, variants in plan.models.items()]


def _save(plan: Plan, system: str, variants: dict[str, Variant]) -> str:
    experiment, trained = plan.experiment, variants["none"].training.utterances
    corpora = [plan.corpora[name] for name in dict.fromkeys(trained.column("corpus"))]
    settings = {
        "system": system,
        "features": experiment.front_ends(system),
        "representations": experiment.representations(system),
        "classifier": plan.chains.classifier_settings(system),
        "neutral": plan.chains.neutral,
        "trained_on": [corpus.title for corpus in corpora],
        "conditions": sorted(set(trained.column("condition"))),
        "notes": [note for corpus in corpora for note in corpus.notes if "SYNTHETIC" in note],
        "seed": experiment.seed,
    }
    key = fingerprint(settings, {norm: [v.fitted, v.backend, v.calibration] for norm, v in variants.items()})
    name = f"models/{system}.h5"
    if plan.work.is_current(f"model-{system}", key):
        return name
    from emofactor.steps.reading import read_tree
    from emofactor.store import archive

    tree = {
        norm: {
            "representations": {str(index): read_tree(*fitted) for index, fitted in enumerate(variant.fitted)},
            "classifier": read_tree(variant.backend),
            "scale": read_tree(variant.calibration)["scale"] if variant.calibration else 1.0,
        }
        for norm, variant in variants.items()
    }
    plan.work.write(name, archive.serialise(archive.Header("model", key, settings, f"the {system} model"), tree))
    plan.work.mark_current(f"model-{system}", key, [name])
    return name
