"""Finished runs as `compare` reads them: results.json and the predictions, grouped by their settings."""

import csv
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofactor.evaluation.trials import Trials
from emofactor.store.workdir import WorkDir
from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError


class RowKey(NamedTuple):
    task: str
    system: str
    norm: str


class Recording(NamedTuple):
    utterance: str
    speaker: str
    label: str


class Answer(NamedTuple):
    recording: Recording
    predicted: str


class Run:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        self.remedy = f"run 'emofactor report --work {folder}'"
        path = folder / "results.json"
        if not path.is_file():
            is_prepared = WorkDir(folder).state.is_dir()
            cause = "has no results yet; finish its run" if is_prepared else "is no work directory with results"
            raise UserError(f"{folder} {cause}")
        try:
            results = json.loads(path.read_bytes())
            rows = [row for row in results["rows"] if "predictions" in row]
            self.rows = {RowKey(row["task"], row["system"], row["speaker_norm"]): row for row in rows}
            self.changes: Settings = results["changed_settings"]
            self.seed: int = results["seed"]
            self.data: dict[str, str] = results["data"]
            self.version: str = results["versions"]["emofactor"]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged, or is of a release that named no settings; {self.remedy}") from error
        if not self.rows:
            raise UserError(f"{folder} has no rows to pair: compare takes tasks of emotions or languages, with folds")

    def answers(self, key: RowKey) -> list[Answer]:
        row = self.rows[key]
        path = self.folder / row["predictions"]
        try:
            with path.open(encoding="utf-8", newline="") as file:
                lines = list(csv.reader(file))[1:]
            answers = [Answer(Recording(name, speaker, label), said) for name, speaker, _, label, said, *_ in lines]
        except (OSError, ValueError, csv.Error) as error:
            raise UserError(f"{path} is missing or damaged; remove what is left of it, and {self.remedy}") from error
        right = sum(answer.predicted == answer.recording.label for answer in answers)
        if len(answers) != row["n"] or not np.isclose(100 * right / row["n"], row["accuracy"]):
            raise UserError(f"{path} does not agree with results.json; move it away, and {self.remedy}")
        return answers


@dataclass
class Group:
    """Runs that differ only in their seed."""

    runs: list[Run]
    settings: Settings  # those that differ between the groups

    @property
    def name(self) -> str:
        more = len(self.runs) - 1
        return self.runs[0].name + (f" and {more} more" if more else "")

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    def has(self, key: RowKey) -> bool:
        return all(key in run.rows for run in self.runs)

    def figures(self, key: RowKey, measure: str) -> list[float]:
        return [run.rows[key][measure] for run in self.runs]

    def answers(self, key: RowKey) -> list[Answer]:
        """Of all of its seeds. Only a task of random splits may test other recordings with another seed."""
        first, *others = by_run = [run.answers(key) for run in self.runs]
        if "uar_by_split" not in self.runs[0].rows[key]:
            for run, answers in zip(self.runs[1:], others, strict=True):
                if cause := mismatch(first, answers):
                    raise UserError(f"{self.runs[0].folder} and {run.folder} cannot be paired: in {key.task}, {cause}")
        return [answer for answers in by_run for answer in answers]


def read(folders: list[Path]) -> list[Run]:
    """Each is named by its folder, with as much of its path as tells it from the others."""
    places = [folder.resolve() for folder in folders]
    for folder, place in zip(folders, places, strict=True):
        if places.count(place) > 1:
            raise UserError(f"{folder} is named twice")
    shared = Path(os.path.commonpath([place.parent for place in places]))
    if any(place.name[:1].isdigit() for place in places):  # rank/10 says more than 10
        shared = shared.parent
    return [Run(folder, str(place.relative_to(shared))) for folder, place in zip(folders, places, strict=True)]


def grouped(runs: list[Run]) -> list[Group]:
    defaults = {key: change["default"] for run in runs for key, change in run.changes.items()}
    corpora = [name for name in runs[0].data if all(name in run.data for run in runs)]
    described = [
        defaults
        | {key: change["value"] for key, change in run.changes.items()}
        | {f"data/{name}": run.data[name] for name in corpora}
        | {"emofactor": run.version}
        for run in runs
    ]
    differing = [key for key, value in described[0].items() if any(own[key] != value for own in described)]
    groups: list[Group] = []
    for run, own in zip(runs, described, strict=True):
        settings = {key: own[key] for key in differing}
        group = next((g for g in groups if g.settings == settings and run.seed not in g.seeds), None)
        if group:
            group.runs.append(run)
        else:
            groups.append(Group([run], settings))
    return groups


def mismatch(first: list[Answer], second: list[Answer]) -> str:
    """Why two sets of answers cannot be paired; nothing if they can."""
    ours = {answer.recording for answer in first}
    theirs = {answer.recording for answer in second}
    if ours == theirs:
        return ""
    unshared = {recording.utterance for recording in ours} ^ {recording.utterance for recording in theirs}
    if unshared:
        return f"only one of them tests {len(unshared)} of the recordings, such as {min(unshared)}"
    return (
        f"they give {len(ours - theirs)} recording(s) another label or speaker, such as {min(ours ^ theirs).utterance}"
    )


def paired_trials(*sides: list[Answer]) -> list[Trials]:
    """Answers on the same recordings, with one numbering for all."""

    def numbers(names: set) -> dict:
        return {name: number for number, name in enumerate(sorted(names))}

    recordings = numbers({answer.recording for answer in sides[0]})
    speakers = numbers({recording.speaker for recording in recordings})
    classes = numbers({r.label for r in recordings} | {answer.predicted for side in sides for answer in side})
    return [
        Trials(
            reference=np.array([classes[answer.recording.label] for answer in side]),
            predicted=np.array([classes[answer.predicted] for answer in side]),
            speakers=np.array([speakers[answer.recording.speaker] for answer in side]),
            recordings=np.array([recordings[answer.recording] for answer in side]),
            classes=len(classes),
        )
        for side in sides
    ]
