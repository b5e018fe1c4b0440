"""A `System` as an archive holds it. docs/commands.md names the arrays."""

from dataclasses import replace

from emofactor.features import FrontEnd
from emofactor.models.adaptation import Correction
from emofactor.models.factors import FactorModel
from emofactor.models.familiarity import Familiarity
from emofactor.models.variety import Variety
from emofactor.representations import Fitted, Representation
from emofactor.system.classifier import ClassifierSettings, read_classifier
from emofactor.system.parts import Part
from emofactor.system.system import System
from emofactor.util.arrays import Settings, Tree
from emofactor.util.records import from_tree, numbered, to_tree


def backend_tree(system: System) -> Tree:
    """The arrays of a `backend` archive."""
    members = {
        "speaker_priors": system.speaker_priors,
        "familiarity": system.familiarity,
        "neutral": system.neutral,
        "voices": system.variety,
        "trained_on": system.trained_on,
    }
    return system.classifier.to_tree() | {name: to_tree(value) for name, value in members.items() if value is not None}


def read_backend(settings: ClassifierSettings, tree: Tree) -> System:
    system = System(
        settings,
        read_classifier(settings, tree),
        speaker_priors=numbered(tree["speaker_priors"]),
        familiarity=from_tree(Familiarity, tree["familiarity"]) if tree.get("familiarity") else None,
        variety=from_tree(Variety, tree["voices"]) if "voices" in tree else None,
    )
    system = replace(system, trained_on=tree.get("trained_on", system.trained_on))
    return _with_neutral(system, tree)


def model_tree(system: System) -> Tree:
    """The arrays of a `model` archive, for one speaker normalisation."""
    learnt = [part.fitted.tree() if part.fitted else {} for part in system.parts]
    tree: Tree = {"representations": to_tree(learnt), "classifier": backend_tree(system), "scale": system.scale}
    if system.fitted_factors:
        tree["factors"] = to_tree(system.fitted_factors)
    if system.corrections:
        tree["adaptations"] = to_tree(system.corrections)
        if "neutral" in tree["classifier"]:  # it numbers the classes of the last correction
            numbered(tree["adaptations"])[-1]["neutral"] = tree["classifier"].pop("neutral")
    return tree


def read_model(settings: Settings, tree: Tree) -> System:
    """From a saved model's settings, and its arrays for one speaker normalisation."""
    entries = zip(settings["features"], settings["representations"], numbered(tree["representations"]), strict=True)
    adaptations = numbered(tree.get("adaptations", {}))
    system = replace(
        read_backend(ClassifierSettings(**settings["classifier"]), tree["classifier"]),
        parts=[_read_part(*entry) for entry in entries],
        scale=float(tree["scale"]),
        fitted_factors=from_tree(FactorModel, tree["factors"]) if "factors" in tree else None,
        corrections=[from_tree(Correction, correction) for correction in adaptations],
    )
    return _with_neutral(system, adaptations[-1]) if adaptations else system


def _with_neutral(system: System, tree: Tree) -> System:
    neutral = int(tree["neutral"]) if "neutral" in tree else None
    return replace(system, neutral=neutral)


def _read_part(features: Settings, entry: Settings, learnt: Tree) -> Part:
    front_end = FrontEnd.of(features)
    representation = Representation.of(entry)
    if not representation.learns:
        return Part(front_end, representation, None)
    fitted = Fitted(learnt, representation.subspaces)
    if fitted.ubm.means.shape[1] != front_end.width():
        raise ValueError("its front end does not fit its UBM")
    return Part(front_end, representation, fitted)
