"""Writing models/<system>.h5: everything that prediction needs, and no recording's data."""

from emofactor.pipeline.experiment import BACKGROUND
from emofactor.pipeline.plan import Plan, Variant
from emofactor.store.fingerprint import fingerprint


def save(plan: Plan) -> None:
    for system, variants in plan.models.items():
        _save(plan, system, variants)


def save_background(plan: Plan) -> None:
    if plan.experiment.name == BACKGROUND:
        plan.work.write("models/background.h5", plan.extras[0].path.read_bytes())


def _save(plan: Plan, system: str, variants: dict[str, Variant]) -> None:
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
        return
    from emofactor.steps.reading import read_tree
    from emofactor.store import archive

    tree = {
        norm: {
            "representations": {str(index): read_tree(*fitted) for index, fitted in enumerate(variant.fitted)},
            "classifier": read_tree(variant.backend),
            "calibration": read_tree(variant.calibration) if variant.calibration else {},
        }
        for norm, variant in variants.items()
    }
    plan.work.write(name, archive.serialise(archive.Header("model", key, settings, f"the {system} model"), tree))
    plan.work.mark_current(f"model-{system}", key, [name])
