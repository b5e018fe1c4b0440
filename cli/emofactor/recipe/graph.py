"""The jobs of a plan, and the lists that they read."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from emofactor.data.selection import Selection
from emofactor.run.runnable import Cost
from emofactor.stages.job import Job


class Listed(NamedTuple):
    """A set of utterances, and the file that lists it."""

    path: Path
    utterances: Selection


SMALL = Cost()


class Graph:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.jobs: dict[Path, Job] = {}  # by output; every job comes after those that it needs
        self.costs: dict[Path, Cost] = {}
        self.lists: dict[Path, Selection] = {}
        self.parts: dict[Path, list[Path]] = {}

    def add(self, command: str, inputs: Iterable[Path], output: Path, cost: Cost = SMALL, **options: Any) -> Path:
        """Options that are empty are left out. A list is given as a Listed."""
        for name, listed in options.items():
            if isinstance(listed, Listed):
                known = self.lists.setdefault(listed.path, listed.utterances)
                assert known is listed.utterances or known.keys == listed.utterances.keys, listed.path
                options[name] = listed.path
        given = {name: value for name, value in options.items() if value not in (None, "", [])}
        job = Job(command, tuple(inputs), output, given)
        first = self.jobs.setdefault(output, job)
        assert vars(first) == vars(job), output  # two different jobs must not write one file
        self.costs[output] = cost
        return output

    def joined(self, path: Path, archives: list[Path]) -> Path:
        """One argument that stands for all of these archives."""
        if len(archives) == 1:
            return archives[0]
        known = self.parts.setdefault(path, archives)
        assert known == archives, path
        return path

    def behind(self, goals: Iterable[Path]) -> list[Job]:
        """The jobs that these archives need, their own included, in an order that can be run."""
        wanted = {part for goal in goals for part in self.parts.get(goal, [goal])}
        for output, job in reversed(self.jobs.items()):
            if output in wanted:
                wanted.update(part for source in job.inputs for part in self.parts.get(source, [source]))
        return [job for output, job in self.jobs.items() if output in wanted]

    def files(self) -> dict[Path, str]:
        """The text of each list."""
        lines = {path: utterances.keys for path, utterances in self.lists.items()}
        lines |= {path: [os.path.relpath(part, path.parent) for part in parts] for path, parts in self.parts.items()}
        return {path: "".join(f"{line}\n" for line in content) for path, content in lines.items()}
