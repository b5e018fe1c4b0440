"""Decoding every recording once, to learn its length and a digest of its sound, or why it is unusable."""

import time
from collections.abc import Sequence
from contextlib import closing

from emofactor.audio import AudioError
from emofactor.corpora.utterance import Utterance
from emofactor.pipeline.progress import progress_bar
from emofactor.pipeline.workers import in_parts
from emofactor.store.fingerprint import digest, file_state, fingerprint
from emofactor.store.workdir import WorkDir

VERSION = 1  # raise it when the same file would get another digest
BATCH = 32
SAVE_EVERY_SECONDS = 60


def survey(name: str, utterances: list[Utterance], nj: int, work: WorkDir | None) -> tuple[list[Utterance], list[str]]:
    """The utterances with their digests, and the problems. Files that were not touched since are not read again."""
    remembered = (work and work.recall(f"audio-{name}-v{VERSION}")) or {}
    keys = [f"{u.path}|{u.start}|{u.end}|{u.channel}|{' '.join(map(file_state, u.files()))}" for u in utterances]
    known = {key: remembered[key] for key in keys if key in remembered}
    todo = [(key, u) for key, u in zip(keys, utterances, strict=True) if key not in known]
    problems = []
    if todo:
        import emofactor.audio.load  # noqa: F401 (once, not in every worker)
        from emofactor.pipeline.processes import local_processes

        batches, saved, done = in_parts(todo, -(-len(todo) // BATCH)), time.monotonic(), 0
        with (
            closing(local_processes(min(nj, len(batches)))) as workers,
            progress_bar(f"check {name}", len(todo)) as show,
        ):
            for batch, results in zip(batches, workers.map(_measure_all, batches, ahead=8), strict=True):
                for (key, utterance), result in zip(batch, results, strict=True):
                    if isinstance(result, str):
                        problems.append(f"{utterance.where}: {result}")
                    else:
                        known[key] = result
                show(done := done + len(batch))
                if work and (done == len(todo) or time.monotonic() - saved > SAVE_EVERY_SECONDS):
                    work.remember(f"audio-{name}-v{VERSION}", known)
                    saved = time.monotonic()
    measured = (known.get(key, ("", 0.0)) for key in keys)
    return [
        u._replace(corpus=name, digest=m[0], seconds=m[1]) for u, m in zip(utterances, measured, strict=True)
    ], problems


def _measure_all(batch: Sequence[tuple[str, Utterance]]) -> list[tuple[str, float] | str]:
    return [_measure(utterance) for _, utterance in batch]


def _measure(utterance: Utterance) -> tuple[str, float] | str:
    from emofactor.audio.clean import signal_of
    from emofactor.audio.load import samples_of

    try:
        samples, rate = samples_of(utterance)
        signal = signal_of(samples, rate, utterance.channel)
    except AudioError as error:
        return str(error)
    return fingerprint(rate, digest(signal.data)), len(samples) / rate
