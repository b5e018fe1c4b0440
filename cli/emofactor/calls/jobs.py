"""Stage 1: a job for each recording, which stores its timeline."""

import logging
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

from emofactor import load_model
from emofactor.calls import store
from emofactor.calls.diarisation import diarised
from emofactor.calls.listing import Call
from emofactor.calls.timelines import Timelines, code_key
from emofactor.inference.model import Model
from emofactor.run import lines
from emofactor.run.freshness import Archives
from emofactor.run.list_files import is_edited, list_path, write_list
from emofactor.run.runner import Runner, SkippedError
from emofactor.stages.job import program
from emofactor.store import archive
from emofactor.store.workdir import WorkDir
from emofactor.util.cache import Cache
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_digest, file_state, fingerprint
from emofactor.util.resources import model_file
from emofactor.util.workers import Workers

LIST = "diarise-calls"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DiariseJob:
    model: str  # a file, or the name of a packaged model
    recording: str
    channel: int | None  # the client's, from 1
    output: Path  # its name holds the digests of the recording and of the model

    command = "diarise-call"
    divisible = False

    @classmethod
    def parse(cls, words: list[str]) -> "DiariseJob | None":
        match words:
            case [cls.command, model, recording, output]:
                return cls(model, recording, None, Path(output))
            case [cls.command, "--channel", channel, model, recording, output] if channel.isdecimal() and int(channel):
                return cls(model, recording, int(channel), Path(output))
        return None

    @property
    def batch(self) -> Path:
        return self.output

    @property
    def load(self) -> Literal["network"]:
        return "network"

    def line(self) -> str:
        channel = ["--channel", str(self.channel)] if self.channel else []
        return shlex.join([*program(), self.command, *channel, self.model, self.recording, str(self.output)])

    def check_inputs(self) -> None:
        """A recording that cannot be read fails alone, when its job runs."""

    def check_output(self) -> None:
        """Only the recipe writes into its folder of timelines, so a damaged one there is made again."""
        if os.path.lexists(self.output) and not self.output.parent.match(store.TIMELINES):
            archive.read_header(self.output, "timeline")

    def fingerprint(self, content: Callable[[Path], str] | None = None) -> str:
        return fingerprint(code_key(), self.output.name, _model(self.model).fingerprint, self.channel)

    def execute(self, key: str, workers: Workers, show: Callable[[float], object], cache: Cache) -> str:
        model = _model(self.model)
        state = file_state(self.recording)
        try:
            settings, tree = diarised(model, self.recording, self.channel)
            self._check_recording(state)
        except UserError as error:
            raise SkippedError(str(error)) from error
        except Exception as error:  # whatever one file does to a decoder, the others are scored
            log.info("%s failed", self.recording, exc_info=True)
            raise SkippedError(f"{self.recording}: {type(error).__name__}: {error}") from error
        header = archive.Header("timeline", key, settings | {"code": code_key()})
        return archive.write(self.output, header, tree, private=True)  # a cluster's worker has a umask of its own

    def _check_recording(self, state: str) -> None:
        """A timeline of the recipe is stored only under the digest of what was read. `state` is from before that."""
        if not self.output.parent.match(store.TIMELINES):
            return
        is_named_for_it = file_digest(Path(self.recording)) == store.recording_of(self.output.name)
        if not is_named_for_it or file_state(self.recording) != state:
            raise UserError(f"{self.recording}: it changed during the run; the next run scores it")


def _model(name: str) -> Model:
    return _loaded(name, file_state(model_file(name)))


@lru_cache(maxsize=1)
def _loaded(name: str, state: str) -> Model:
    """Loaded once by each worker."""
    return load_model(name)


def diarise(work: WorkDir, calls: list[Call], model: str, nj: int, cluster: str | None) -> None:
    """Write the list of jobs, and run it. A recording that has gone has no job, and keeps the timeline that it has."""
    timelines = Timelines(work, _model(model))
    present = {timelines.path(call): call for call in calls if _can_be_read(call)}
    jobs = [DiariseJob(model, call.path, call.channel, path) for path, call in present.items()]
    write_list(work, LIST, (job.line() for job in jobs))
    if is_edited(work, LIST):
        log.warning("%s was edited, and runs as it is", list_path(work, LIST))

    runner = Runner(Archives(work.ledger), nj, cluster, before_work=partial(_fetch_networks, model))
    runner.run(lines.read(list_path(work, LIST), DiariseJob.parse))

    failures = {path.name: reason for path, reason in runner.skipped.items()}
    for path, call in present.items():
        if not path.exists():
            failures.setdefault(path.name, f"{call.path}: no line of log/{LIST}.jobs scored it")
    store.save(work, store.FAILURES, failures)
    timelines.remove_those_of_other_models({call.digest for path, call in present.items() if path.name not in failures})


def _can_be_read(call: Call) -> bool:
    return bool(call.digest) and not call.error and os.path.isfile(call.path)


def _fetch_networks(model: str, count: int) -> None:
    """Once, or every call would report that they are missing."""
    print(f"{count} new recording(s)", file=sys.stderr)
    _model(model).fetch(timeline=True)
