"""Stage 1: each recording's stretches of speech, with their emotions and voices. It is done once for a recording."""

import logging
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from emofactor import load_model
from emofactor.calls import store
from emofactor.calls.diarisation import diarised
from emofactor.calls.listing import Call
from emofactor.features import whisper_weights
from emofactor.inference.model import Model
from emofactor.inference.voices import PROJECTION
from emofactor.speech import segmentation
from emofactor.store import archive
from emofactor.store.workdir import WorkDir
from emofactor.util.arrays import Array, Settings, Tree
from emofactor.util.code_version import code_version
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_digest, fingerprint
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers

log = logging.getLogger(__name__)


class Voices(NamedTuple):
    """Groups of a call's stretches that sound alike. A person may have several."""

    vectors: Array
    channels: Array  # from 1; 0 where all speak on one
    seconds: Array
    levels: Array  # in dB
    talk_over: Array  # the share of its time in which another channel is active


class Timeline(NamedTuple):
    seconds: float
    voices: Voices
    # For each stretch:
    spans: Array
    voice: Array
    familiarity: Array
    scores: Array  # as in `Stretches`


class Timelines:
    """Those of one model, in the work directory. A recording without speech has a reason in place of one."""

    def __init__(self, work: WorkDir, model: Model) -> None:
        self.folder = work.root / store.TIMELINES
        self.version = fingerprint(model.fingerprint, code_version(__name__), file_digest(PROJECTION))

    def path(self, call: Call) -> Path:
        return self.folder / f"{call.digest}.{call.channel or 0}.{self.version}.h5"

    def read(self, call: Call) -> Timeline | str:
        try:
            header, tree = archive.read(self.path(call), "timeline")
        except UserError as error:
            self.path(call).unlink(missing_ok=True)
            raise UserError(f"{error}; run again with --stage 1") from error
        if "reason" in header.settings:
            return header.settings["reason"]
        rows, voices = tree["stretches"].astype(float), tree["voices"]
        about = Voices(voices[:, 4:], *voices[:, :4].T)
        scores = rows[:, 4:].reshape(len(rows), 2, -1)
        return Timeline(header.settings["seconds"], about, rows[:, :2], rows[:, 2].astype(int), rows[:, 3], scores)


def diarise(work: WorkDir, calls: Iterable[Call], name: str, workers: Callable[[], Workers]) -> None:
    model = load_model(name)
    timelines, failures = Timelines(work, model), {}
    wanted = {timelines.path(call): call for call in calls if not call.error}
    new = {path: call for path, call in wanted.items() if not path.exists()}
    log.info("%d of %d recordings are new", len(new), len(wanted))
    if not new:
        print(f"{'diarise-calls':<22} up to date", file=sys.stderr)
    else:
        segmentation.fetch()  # or every call would report that they are missing
        whisper_weights.fetch()
        with closing(workers()) as pool, progress_bar(f"{len(new)} new recording(s)", len(new)) as show:
            orders = [(call.path, call.channel) for call in new.values()]
            results = pool.map(partial(_diarised, name, model.fingerprint), orders, ahead=16)
            for done, (path, result) in enumerate(zip(new, results, strict=True), 1):
                if isinstance(result, str):
                    failures[path.name] = result
                else:
                    archive.write(path, archive.Header("timeline", timelines.version, result[0]), result[1])
                show(done)
    store.save(work, store.FAILURES, failures)
    renewed = {call.digest for path, call in new.items() if path.name not in failures}
    for path in timelines.folder.glob("*.h5"):  # those of an earlier model or release
        if path.name.partition(".")[0] in renewed and timelines.version not in path.name:
            path.unlink()


@lru_cache(1)
def _model(name: str, fingerprint: str) -> Model:
    return load_model(name)


def _diarised(name: str, fingerprint: str, order: tuple[str, int | None]) -> tuple[Settings, Tree] | str:
    """A header's settings and the arrays; or why the file failed, which is tried again by the next run."""
    model, (path, channel) = _model(name, fingerprint), order
    try:
        return diarised(model, path, channel)
    except UserError as error:
        return str(error)
    except Exception as error:  # whatever one file does to a decoder, the others are scored
        log.info("%s failed", path, exc_info=True)
        return f"{path}: {type(error).__name__}: {error}"
