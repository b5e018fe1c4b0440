"""The options of the stage commands, and how the words of a command line become a Job."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emofactor.stages import STAGES

if TYPE_CHECKING:
    from emofactor.stages.job import Job

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OPTIONS: dict[str, dict[str, Any]] = {
    "features": {"default": "sdc112", "help": "A front end of the settings, such as sdc67, functionals or encoder."},
    "allow-pipes": {"is_flag": True, "help": "Run the commands in a wav.scp."},
    "mixtures": {"type": int, "help": "Gaussians."},
    "growth-iterations": {"type": int, "help": "EM iterations on a sample, at each doubling."},
    "frames-per-gaussian": {"type": int, "help": "The size of that sample."},
    "iterations": {"type": int, "help": "EM iterations."},
    "variance-floor": {"type": float, "help": "Times the global variance. Above 1, all Gaussians share it."},
    "prune": {"type": float, "help": "Posteriors below this share of a frame's best are dropped."},
    "most-frames-per-gaussian": {"type": int, "help": "With more, only every nth recording is used. 0 uses all."},
    "rank": {"type": int, "help": "The number of factors."},
    "representation": {"help": "An entry of the settings' representations."},
    "backend": {"help": "An entry of the settings' back ends, such as gb, plda or svm.  [default: the system's]"},
    "system": {"help": "Take the back end and the scaling from this system.  [default: light]"},
    "scaling": {"type": click.Choice(["none", "standard", "length"]), "help": "Of the vectors."},
    "speaker-norm": {
        "type": click.Choice(["none", "enrolled", "pooled", "adaptive"]),
        "help": "[default: none; for apply-factors, adaptive]",
    },
    "unit": {"type": click.Choice(["oracle", "context"]), "help": "Score each recording with its neighbours."},
    "target": {"type": click.Choice(["emotion", "language", "dimensions"]), "help": "[default: emotion]"},
    "familiarity": {"type": bool, "help": "Learn how unlike the training set a recording is.  [default: yes]"},
    "neutral": {"help": "The neutral class.  [default: labels.neutral]"},
    "data": {"type": EXISTING, "help": "Says who speaks, for speaker normalisation."},
    "utterances": {"type": FILE, "metavar": "LIST", "help": "Use only the ids that start the lines of this file."},
    "within": {
        "type": FILE,
        "metavar": "LIST",
        "help": "Fit the scaling on this larger list, without its labels. Folds then share a ridge's Gram matrix.",
    },
    "seed": {"type": click.IntRange(0, 2**31 - 1), "help": "[default: 0]"},
    "config": {"type": FILE, "help": "YAML settings, laid over those in conf/."},
    "name": {"help": "The system's name.  [default: the file's]"},
    "corpus": {"multiple": True, "help": "The title of a corpus that it was trained on."},
    "note": {"multiple": True, "help": "What predict should warn that it was trained on."},
    "changed": {"multiple": True, "help": "A setting that differs from the defaults, for `info` to name."},
}
TAKES = {
    "extract-features": "features allow-pipes utterances seed config",
    "train-ubm": "mixtures growth-iterations frames-per-gaussian iterations variance-floor prune"
    " most-frames-per-gaussian utterances seed config",
    "accumulate-stats": "utterances",
    "train-eigenvoices": "rank iterations utterances seed config",
    "train-tv": "rank iterations utterances seed config",
    "train-emotion-space": "representation neutral utterances config",
    "extract-factors": "representation speaker-norm unit neutral data utterances config",
    "train-backend": "backend system scaling speaker-norm target familiarity neutral utterances within seed config",
    "train-general": "system neutral utterances config",
    "score": "neutral data utterances config",
    "calibrate": "target neutral utterances config",
    "apply-factors": "speaker-norm neutral utterances config",
    "make-model": "name corpus note changed",
}


def fits(command: str, files: int) -> bool:
    """Whether the command takes this many files."""
    arguments = STAGES[command].arguments
    expected = len(arguments.split())
    return files == expected or (files > expected and "..." in arguments)


def job_of(command: str, files: list[Path], options: dict[str, Any]) -> "Job":
    from emofactor.stages.job import Job

    *inputs, output = files
    if "DATA" in STAGES[command].arguments:
        options = options | {"data": inputs.pop()}
    return Job(command, tuple(inputs), output, options)


def parse_job(words: list[str]) -> "Job | None":
    """None unless the words are a stage command with sound options. click would take seconds for a long list."""
    command = words[0]
    if command not in STAGES:
        return None
    taken = TAKES[command].split()
    files = []
    options: dict[str, Any] = {}
    rest = iter(words[1:])
    for word in rest:
        if not word.startswith("-"):
            files.append(_path(word))
            continue
        option, equals, text = word.removeprefix("--").partition("=")
        if option not in taken:
            return None
        name = option.replace("-", "_")
        if OPTIONS[option].get("is_flag"):
            value = None if equals else True
        else:
            value = _value(option, text if equals else next(rest, None))
        if value is None:
            return None
        options[name] = (*options.get(name, ()), value) if OPTIONS[option].get("multiple") else value
    if command == "extract-features":
        options.setdefault("features", OPTIONS["features"]["default"])
        options.setdefault("allow_pipes", False)
    return job_of(command, files, options) if fits(command, len(files)) else None


@cache
def _path(text: str) -> Path:
    return Path(text)


@cache
def _value(option: str, text: str | None) -> Any:
    """None if the text is missing or wrong. A file need not exist yet, since an earlier line may write it."""
    kind = click.types.convert_type(OPTIONS[option].get("type", str))
    if text is None:
        return None
    if isinstance(kind, click.Path):
        return _path(text)
    try:
        return kind.convert(text, None, None)
    except click.BadParameter:
        return None
