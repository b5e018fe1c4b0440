"""A model for `predict`: back ends, their calibrations, and the models of their vectors, in one file."""

from pathlib import Path

from emofactor.data.utterance import DIMENSIONS
from emofactor.features import FrontEnd
from emofactor.representations import Representation
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import FEATURES, Trained
from emofactor.stages.job import Job
from emofactor.store import archive
from emofactor.store.exchange import WITH_UBM
from emofactor.util.arrays import Settings, Tree
from emofactor.util.errors import UserError

DIRECT = {"type": "direct"}


def facts(job: Job) -> Settings:
    about = {
        "system": job.options.get("name", job.output.stem),
        "trained_on": list(job.options.get("corpus", ())),
        "notes": list(job.options.get("note", ())),
    }
    if "changed" in job.options:
        about["changed_settings"] = list(job.options["changed"])
    return {"about": about}


def run(context: Context, *sources: Path, about: Settings) -> Product:
    headers = {path: archive.read_header(path, "backend", "calibration", *WITH_UBM) for path in sources}
    backends = _by_norm(headers, "backend")
    calibrations = _by_norm(headers, "calibration")
    norms = backends.keys() - {DIMENSIONS}
    only_rates = list(backends) == [DIMENSIONS]
    if not only_rates and norms not in ({"none"}, {"none", "enrolled"}):
        raise UserError("a model takes a back end of speaker normalisation none, and may take an enrolled one too")
    first = backends.get("none") or backends[DIMENSIONS]
    settings = headers[first].settings
    rater = backends.get(DIMENSIONS)
    if rater and any(headers[rater].settings[name] != settings[name] for name in ("vectors", "classifier")):
        raise UserError(f"{first} and {rater} differ in their vectors or their settings")
    models = [path for path, header in headers.items() if header.kind in WITH_UBM]
    tree: Tree = {}
    learnt = {}
    for norm, path in backends.items():
        vectors = headers[path].settings.get("vectors", [{}])
        if not all(part.get(FEATURES) and FrontEnd.of(part[FEATURES]).from_audio for part in vectors):
            raise UserError(f"{path} was trained on vectors that emofactor cannot make from audio")
        classifier = archive.read(path)[1]
        calibration: Tree = archive.read(calibrations[norm])[1] if norm in calibrations else {"scale": 1.0}
        learnt[path] = [_model_behind(part, models, path) for part in vectors]
        tree[norm] = {
            "representations": {str(i): own.fitted.tree() if own else {} for i, own in enumerate(learnt[path])},
            "classifier": classifier,
            "scale": calibration["scale"],
        }
        is_one_level = "language" not in classifier
        if is_one_level and list(calibration.get("classes", ())) == list(classifier["classes"]):
            tree[norm]["factors"] = calibration["factors"]
    about |= {name: settings[name] for name in ("classifier", "neutral", "conditions", "seed")}
    about["features"] = [part[FEATURES] for part in settings["vectors"]]
    about["representations"] = list(map(_as_trained, settings["vectors"], learnt[first]))
    return Product(f"the {about['system']} model", about, tree)


def _by_norm(headers: dict[Path, archive.Header], kind: str) -> dict[str, Path]:
    """The archives of one kind, by speaker normalisation. One that rates dimensions is under DIMENSIONS."""
    found: dict[str, Path] = {}
    for path, header in headers.items():
        if header.kind != kind:
            continue
        rates = header.settings.get("target") == DIMENSIONS
        norm = DIMENSIONS if rates else header.settings.get("speaker_norm", "none")
        first = found.setdefault(norm, path)
        if first != path:
            raise UserError(f"{first} and {path} are both a {kind} for the same speaker normalisation")
    return found


def _as_trained(vectors: Settings, model: Trained | None) -> Settings:
    """Their representation. The options of train-ubm and train-tv may have differed from its entry in the settings."""
    representation = vectors.get("representation", DIRECT)
    if not model or "total_variability" not in representation:
        return representation
    return representation | {
        "ubm": representation["ubm"] | model.ubm_settings,
        "total_variability": representation["total_variability"] | model.header.settings.get("settings", {}),
    }


def _model_behind(vectors: Settings, models: list[Path], backend: Path) -> Trained | None:
    """The model that these vectors were made with, found by its digest."""
    representation = Representation.of(vectors.get("representation", DIRECT))
    if not representation.learns:
        return None
    for path in models:
        with archive.opened(path) as file:
            fits = all(name in file for name in representation.subspaces)
        if not fits:
            continue
        model = Trained.read(path, representation.subspaces)
        if archive.tree_digest(model.fitted.tree()) == vectors["model"]:
            return model
    given = f"; it is not {' or '.join(map(str, models))}" if models else ""
    raise UserError(f"{backend} also needs the {representation.learns} archive that its vectors were made with{given}")
