"""Adapting a saved model to a user's recordings, with their labels or without."""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofactor.data.emotions import usual_name
from emofactor.data.scan import measure
from emofactor.data.selection import audio_number
from emofactor.data.utterance import Utterance
from emofactor.features.functionals import functionals
from emofactor.inference.model import Model
from emofactor.inference.recording import SURE_SECONDS, Audio, ChannelsError, NoSpeechError, opened
from emofactor.models import adaptation, voices
from emofactor.speech.segments import speaker_marks, turns
from emofactor.store import archive
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError, raise_all
from emofactor.util.progress import progress_bar
from emofactor.util.resources import model_file
from emofactor.util.workers import Workers

STRETCHES_A_CHANNEL = 60  # so that one long recording does not set the baseline


class Clip(NamedTuple):
    utterance: Utterance
    scores: Array
    inputs: Array
    voice: Array | None = None


class Adapted(NamedTuple):
    correction: Tree
    clips: list[Clip]
    account: list[str]  # what it assumed and changed


def adapt(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    """By their labels, if any have one."""
    if "language" in model.system.tree:
        raise UserError(f"{model.path} is a two-level model; adapt general, or a light or encoder model")
    labelled = [u._replace(emotion=_class_of(model, u.emotion)) for u in recordings if u.emotion]
    if not labelled:
        return _without_labels(model, recordings, nj)
    adapted = _with_labels(model, labelled, nj)
    renamed = sorted({(u.emotion, name) for u in recordings if u.emotion != (name := _class_of(model, u.emotion))})
    adapted.account.extend(f"The label '{label}' was taken for the model's '{name}'." for label, name in renamed)
    if unused := len(recordings) - len(labelled):
        adapted.account.append(f"{unused} recordings have no label, and were not used.")
    return adapted


def _class_of(model: Model, label: str) -> str:
    same = [name for name in model.emotions if usual_name(name) == usual_name(label)]
    return label if label in model.emotions or not same else same[0]


def _with_labels(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    clips, problems = _listen(model, recordings, nj, whole=True)
    raise_all(f"{len(problems)} of {len(recordings)} labelled recordings cannot be used", problems)
    labels, speakers = ([getattr(clip.utterance, field) for clip in clips] for field in ("emotion", "speaker"))
    people = [name.casefold() for name in speakers] if all(speakers) else None
    correction, trial = adaptation.with_labels(*_tables(clips), model.emotions, labels, people)
    counts = ", ".join(f"{name} {count}" for name, count in sorted(Counter(labels).items()))
    folds = "by speaker" if trial.by_speaker else "with speakers SHARED between the folds, so it is optimistic"
    account = [
        f"Learnt from {len(clips)} labelled recordings: {counts}.",
        f"Mean recall on them: {100 * trial.before:.1f} before, {100 * trial.after:.1f} after"
        f" (cross-validated {folds}).",
    ]
    if not trial.accepted:
        account.append("That is worse, so the model keeps its old decisions. More labels may help.")
    if added := [name for name in correction["classes"] if name not in model.emotions]:
        account.append(f"New classes: {', '.join(added)}.")
    if unseen := [name for name in model.emotions if name not in labels and trial.accepted]:
        account.append(f"You labelled no recording as {', '.join(unseen)}, so it will say these less often.")
    return Adapted(correction, clips, account)


def _without_labels(model: Model, recordings: list[Utterance], nj: int) -> Adapted:
    names = {u.speaker.casefold() for u in recordings}
    if len(names) == 1 and names != {""}:
        raise UserError(voices.ONE_VOICE)
    clips, silent = _listen(model, recordings, nj, whole=False)
    if len(clips) >= adaptation.MIN_POOL and "" in names:
        known = archive.read(model_file("general", packaged=True))[1]["none"]["classifier"]["voices"]
        voices.check(known, np.array([clip.voice for clip in clips]))
    scores, inputs = _tables(clips)
    correction = adaptation.without_labels(scores, inputs, model.emotions, neutral := model.settings["neutral"])
    before, after = (
        100 * np.mean(table.argmax(axis=1) == model.emotions.index(neutral))
        for table in (scores, adaptation.correct(correction, scores, inputs))
    )
    used = len({clip.utterance.path for clip in clips})
    account = [
        f"There are no labels, so {len(clips)} stretches of speech from {used} file(s) were taken for ordinary speech"
        " of many people, four fifths of it neutral.",
        f"They set the baseline and the false-alarm rate. Called {neutral}: {before:.0f}% before, {after:.0f}% after.",
        "If much more of your speech is emotional, this hides emotion: label some recordings instead.",
    ]
    return Adapted(correction, clips, account + [f"Nothing to learn from in {problem}" for problem in silent])


def suggest(model: Model, recordings: list[Utterance], count: int, nj: int) -> list[tuple[Utterance, str]]:
    """The stretches of the unlabelled recordings that are most worth labelling, with the model's guess."""
    if not (unlabelled := [u for u in recordings if not u.emotion]):
        raise UserError("every recording has a label already")
    if piped := [u.path for u in unlabelled if u.command_folder]:
        raise UserError(f"the suggestions are a table of files, and cannot name the command '{piped[0]}'")
    clips, usable = _listen(model, unlabelled, nj, whole=False)[0], cache(_is_usable_alone)
    long = [clip for clip in clips if (clip.utterance.end or 0) - clip.utterance.start >= SURE_SECONDS]
    clips = long if len(long) >= count else clips  # nobody can label a syllable
    while True:
        chosen = [clips[row] for row in adaptation.suggest(_tables(clips)[0], count)]
        if not (refused := {clip.utterance for clip in chosen if not usable(clip.utterance)}):
            return [(clip.utterance, model.emotions[clip.scores.argmax()]) for clip in chosen]
        clips = [clip for clip in clips if clip.utterance not in refused]


def _is_usable_alone(stretch: Utterance) -> bool:
    """Its label comes back without the rest of the recording, where the detector may find no speech in it."""
    try:
        with opened(stretch) as audio:
            return bool(list(audio.speech()))
    except UserError:
        return False


def save(model: Model, adapted: Adapted, output: Path) -> None:
    """An ordinary model: the old one's arrays, and one more correction."""
    header, tree = archive.read(model.path, "model")
    variant, (scores, inputs) = tree["none"], _tables(adapted.clips)
    correction, classes = dict(adapted.correction), list(adapted.correction["classes"])
    if (neutral := model.settings["neutral"]) in classes:
        corrected = adaptation.correct(correction, scores, inputs)
        correction |= adaptation.usual_neutral(corrected, corrected.argmax(axis=1), classes.index(neutral))
    earlier = variant.setdefault("adaptations", {})
    earlier[str(len(earlier))] = correction
    measured = [measure(clip.utterance) for clip in adapted.clips if clip.utterance.emotion]
    heard = np.array([audio_number(found[0]) for found in measured if not isinstance(found, str)], np.uint64)
    variant["classifier"]["trained_on"] = np.union1d(variant["classifier"].get("trained_on", heard), heard)
    settings = header.settings | {"adapted": [*header.settings.get("adapted", []), " ".join(adapted.account[:2])]}
    tree.pop("enrolled", None)
    archive.write(output, archive.Header("model", "", settings, f"{header.description}, adapted"), tree)


def _tables(clips: list[Clip]) -> tuple[Array, Array]:
    if not clips:
        raise UserError("no speech was found in these recordings")
    return np.array([clip.scores for clip in clips]), np.array([clip.inputs for clip in clips])


def _listen(model: Model, recordings: list[Utterance], nj: int, whole: bool) -> tuple[list[Clip], list[str]]:
    """The clips, and why some recordings have no speech. A large pool is sampled."""
    order = random.Random(0).sample(recordings, len(recordings))
    clips: list[Clip] = []
    silent: list[str] = []
    errors: list[str] = []
    with closing(Workers(nj)) as workers, progress_bar("adapt", len(order)) as show:
        for done, found in enumerate(workers.map(partial(_clips_of, model, whole), order), 1):
            if isinstance(found, UserError):
                (silent if whole or isinstance(found, NoSpeechError) else errors).append(str(found))
            else:
                clips += found
            show(done)
            if not whole and len(clips) >= adaptation.MAX_POOL:
                break
    raise_all(f"{len(errors)} of {len(order)} recordings cannot be used", sorted(errors))
    return clips, sorted(silent)


def _clips_of(model: Model, whole: bool, u: Utterance) -> list[Clip] | UserError:
    try:
        with opened(u) as audio:
            if whole:
                return [Clip(u, *model.system.basis(model.system.observe(audio.signals())))]
            with suppress(ChannelsError):
                return list(_stretches(model, audio))
            sides = audio.each_channel(lambda side: list(_stretches(model, side)))
            return [clip for clips in sides.values() for clip in clips]
    except UserError as error:
        return error


def _stretches(model: Model, audio: Audio) -> Iterator[Clip]:
    for stretch in islice(turns(audio.speech(speaker_marks)), STRETCHES_A_CHANNEL):
        start, end = (round(time, 2) for time in stretch.span)  # as a suggestion prints them
        place, signal = audio.utterance._replace(start=start, end=end), stretch.signal
        yield Clip(place, *model.system.basis(model.system.observe([signal])), functionals(signal))
