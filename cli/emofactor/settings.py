"""The settings in conf/, with a user's YAML file laid over them."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from emofactor.arrays import Settings
from emofactor.errors import UserError, unknown
from emofactor.resources import CONF
from emofactor.text import label, number, read_text, tidy

NAMED_SECTIONS = ("features", "representations", "backends", "systems", "tasks", "corpora")
SPEAKER_NORMS = ("none", "enrolled", "pooled")
CONDITIONS = ("phone", "noise", "reverb", "gsm", "traffic")
FREE_TEXT = ("model", "revision", "path", "url", "title", "credit", "obtain", "corpus_folders", "also_named")
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Numbers lie in [0, 1e12] unless listed.
RANGES = {
    "window_ms": (10, 32),
    "preemphasis": (0, 1),
    "prune": (0, 1),
    "filters": (4, 64),
    "cepstra": (1, 63),
    "delta_cepstra": (1, 63),
    "delta_window": (1, 10),
    "delta_shift": (1, 20),
    "first_block": (-20, 20),
    "delta_blocks": (0, 20),
    "depth": (0.01, 1),
    "mixtures": (1, 4096),
    "rank": (1, 1000),
    "frames_per_gaussian": (10, 10_000),
    "nodes": (1, 10_000),
    "channels": (1, 1000),
    "ensemble": (1, 100),
    "layers": (1, 20),
    "epochs": (1, 10_000),
    "cost": (1e-9, 1e9),
    "calibration_folds": (0, 3),
}


def conf(name: str) -> Any:
    return yaml.load((CONF / f"{name}.yaml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def read_yaml(path: Path) -> dict[str, Any]:
    """A user's file, with every value as text: YAML's own guesses turn 03 into 3 and 'no' into false."""

    def plain(node: yaml.Node, depth: int = 0) -> Any:
        if depth > 6 or not next(budget, 0):
            raise UserError(f"{path} is nested too deeply, or is too large")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        entries = {}
        for key, value in node.value:
            if (name := label(str(key.value))) in entries:
                raise UserError(f"{path}, line {key.start_mark.line + 1}: '{name}' is set twice")
            entries[name] = plain(value, depth + 1)
        return entries

    budget = iter(range(1, 100_000))  # aliases can make a small file stand for a huge one
    try:
        root = yaml.compose(read_text(path).expandtabs(4).replace("\xa0", " "), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid YAML: {' '.join(str(error).replace('<unicode string>', path.name).split())}"
        ) from error
    if not isinstance(content := (root and plain(root)) or {}, dict):
        raise UserError(f"{path} must hold lines of the form 'name: value'")
    return content


def load(config: Path | None = None) -> Settings:
    defaults = _resolved(conf("systems") | conf("tasks") | conf("corpora"))
    if not config:
        return defaults
    changes = read_yaml(config)
    try:
        settings = _resolved(_merged(defaults, _checked(changes, defaults, "")))
        _check_references(settings)
    except UserError as error:
        raise UserError(f"{config}: {error}") from error
    _anchor_paths(settings, changes, config.parent)
    return settings


def _merged(base: Settings, changes: Settings) -> Settings:
    nested = {key: _merged(base[key], value) for key, value in changes.items() if isinstance(base.get(key), dict)}
    return base | changes | nested


def _resolved(declared: Settings) -> Settings:
    """Every entry that is `like` another, written out."""
    settings = deepcopy(declared)
    for section in NAMED_SECTIONS:
        for name, entry in settings[section].items():
            if "like" in entry:
                settings[section][name] = _merged(deepcopy(settings[section][entry.pop("like")]), entry)
    return settings


def _checked(value: Any, default: Any, where: str) -> Any:
    """`value` in the type of `default`."""
    key = where.rpartition(".")[2]
    if isinstance(default, dict):
        if not isinstance(value := value or {}, dict):
            raise UserError(f"'{where}' must hold settings of the form 'name: value'")
        if key in ("mapping", "recordings"):
            return {
                name: _checked(item, "" if key == "mapping" else 0, f"{where}.{name}") for name, item in value.items()
            }
        return {name: _checked_entry(name, item, default, where) for name, item in value.items()}
    if isinstance(default, list):
        items = value if isinstance(value, list) else [part for part in str(value).split(",") if part.strip()]
        return [_checked(item, "", where) for item in items]
    if not isinstance(value, str):
        raise UserError(f"'{where}' takes a single value")
    if isinstance(default, str):
        return value.strip() if key in FREE_TEXT else label(value)
    if isinstance(default, bool):
        if label(value) not in TRUTH:
            raise UserError(f"'{where}' must be true or false, not '{value}'")
        return TRUTH[label(value)]
    return _checked_number(tidy(value), type(default), where)


def _checked_number(text: str, kind: type, where: str) -> float:
    low, high = RANGES.get(where.rpartition(".")[2], (0, 1e12))
    try:
        value = number(text)
    except ValueError:
        value = low - 1
    # In a whole number, 1,000 and 1.000 could be one or a thousand.
    if not low <= value <= high or (kind is int and (value % 1 or text[-4:-3] in (",", "."))):
        raise UserError(f"'{where}' must be a {'whole ' * (kind is int)}number from {low:g} to {high:g}, not '{text}'")
    return kind(value)


def _checked_entry(name: str, value: Any, siblings: Settings, section: str) -> Any:
    where = f"{section}.{name}".lstrip(".")
    if name == "type":
        raise UserError(f"'{where}' cannot be changed; add an entry that is 'like' one of the type that you want")
    if name in siblings:
        return _checked(value, siblings[name], where)
    if section not in NAMED_SECTIONS or not isinstance(value, dict) or "like" not in value:
        raise unknown("setting", where, (f"{section}.{known}".lstrip(".") for known in siblings))
    if not name.replace("-", "").replace("_", "").isalnum():
        raise UserError(f"the name '{name}' may hold only letters, digits, '-' and '_'")
    if (like := label(str(value["like"]))) not in siblings:
        raise unknown(f"entry of {section}", like, siblings)
    return {
        "like": like,
        **_checked({key: item for key, item in value.items() if key != "like"}, siblings[like], where),
    }


def _check_references(settings: Settings) -> None:
    def check(what: str, names: list[str], known: Any) -> None:
        for name in names:
            if name not in known:
                raise unknown(what, name, known)

    framed = {name: entry for name, entry in settings["features"].items() if entry["type"] == "cepstra"}
    for name, entry in framed.items():
        if entry["cepstra"] >= entry["filters"] or (
            entry["delta_blocks"] and entry["delta_cepstra"] > entry["cepstra"]
        ):
            raise UserError(f"features.{name} needs delta_cepstra <= cepstra < filters")
    check("condition", settings["augmentation"], CONDITIONS)
    check("order of folders", [settings["labels"]["folders"]], ("auto", "emotion/speaker", "speaker/emotion"))
    check("frame features", [settings["background"]["features"]], framed)
    for entry in settings["representations"].values():
        if entry["type"] == "ivector":
            check("frame features", [entry["features"]], framed)
        elif entry["type"] == "direct":
            check("vector features", [entry["features"]], settings["features"].keys() - framed)
    for system in settings["systems"].values():
        check("representation", system["vectors"] or [""], settings["representations"])
        check("back end", [system["backend"]], settings["backends"])
        check("scaling", [system["scaling"]], ("none", "standard", "length"))
        kinds = {settings["representations"][name]["type"] for name in system["vectors"]}
        if "emotion-factors" in kinds and system["speaker_scaling"] and "enrolled" in system["speaker_norms"]:
            raise UserError("enrolled emotion factors already remove the speaker, so they take no speaker_scaling")
        check("speaker normalisation", (system["speaker_norms"] or [""]) + system["augment"], SPEAKER_NORMS)


def _anchor_paths(settings: Settings, changes: Settings, folder: Path) -> None:
    """Relative paths in a user's file start at that file, or at the current folder."""
    from emofactor.corpora.files import resolve

    if "corpus_folders" in changes:
        settings["corpus_folders"] = [resolve(path, folder) for path in settings["corpus_folders"]]
    for entry in settings["features"].values():
        if entry.get("path"):
            entry["path"] = resolve(entry["path"], folder)
        if entry.get("model") and Path(local := resolve(entry["model"], folder)).is_dir():
            entry["model"] = local
