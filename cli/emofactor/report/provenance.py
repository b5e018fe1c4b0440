"""What a row was trained on, and what saw the test speaker's audio."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from emofactor import __version__
from emofactor.recipe.changed import behind_row
from emofactor.recipe.corpora import Corpus
from emofactor.recipe.plan import Plan, Row
from emofactor.recipe.tasks import Task
from emofactor.system.changes import Change, in_words
from emofactor.util.arrays import Settings
from emofactor.util.resources import PACKAGED_BACKGROUND

LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "soundfile",
    "soxr",
    "python-crfsuite",
    "opensmile",
    "onnxruntime",
    "torch",
    "transformers",
)
SAW = {
    "none": "only the recording that is scored",
    "enrolled": (
        "speaker normalisation saw up to three other recordings of the speaker,"
        " known from the test labels to be neutral"
    ),
    "pooled": "speaker normalisation saw all of the speaker's test recordings, without their labels",
    "adaptive": "the source and speaker factors saw all test recordings of the fold, without their labels",
}
UNITS = {
    "oracle": "; the test labels joined runs of one emotion",
    "context": "; two utterances on each side were scored with it",
}


def background_of(plan: Plan, row: Row) -> Corpus | None:
    needed = any(entry.on_background for entry in plan.config.representations_of(row.system))
    return plan.corpora[row.folds[0].training.background] if needed else None


def is_synthetic(plan: Plan, task: Task) -> bool:
    return any(plan.corpora[name].synthetic for name in task.corpora)


def corpus_notes(plan: Plan, row: Row) -> list[str]:
    notes = [f"{name}: {note}." for name in row.task.corpora for note in plan.corpora[name].notes]
    background = background_of(plan, row)
    if background:
        size = ""
        if not background.model:
            hours = sum(background.utterances.seconds) / 3600
            speakers = len(set(background.utterances.speaker_numbers))
            size = f", {hours:.1f} h of {speakers} speakers"
        notes.append(f"Background: {background.title}{size}.")
        by_speaker = any(entry.by_speaker for entry in plan.config.representations_of(row.system))
        if by_speaker and row.conditions[1:] and background.model and not background.degraded_model:
            notes.append(
                f"{background.model_files()[1].name} does not lie beside it, so {row.system} is poor on telephone"
                " speech. The background recipe makes both files."
            )
    return notes + _notes_on_changes(plan, row)


def _notes_on_changes(plan: Plan, row: Row) -> list[str]:
    """What the user changed among the jobs behind this row."""
    if not plan.users_own and not plan.edited_lists:
        return []
    notes = []
    behind = plan.graph.behind(path for fold in row.folds for path in (fold.scores, fold.calibration) if path)
    commands = {job.command for job in behind}
    edited = [command for command in plan.edited_lists if command in commands]
    if edited:
        notes.append(edited_note(row.system, edited))
    own = [job.output.relative_to(plan.work.root) for job in behind if job.output in plan.users_own]
    if own:
        notes.append(f"{row.system} uses {len(own)} archive(s) that the recipe did not make, such as {own[0]}.")
    return notes


def edited_note(subject: str, commands: list[str]) -> str:
    lists = ", ".join(f"log/{command}.jobs" for command in commands)
    return f"{subject} rests on job lists that were edited, so its settings may not be the recipe's: {lists}."


def changes_note(changes: list[Change]) -> str:
    return f"Settings that differ from the defaults: {in_words(changes)}."


def changes_of_report(plan: Plan) -> str:
    """The changed settings, and those among them that did nothing."""
    changes = plan.experiment.changes
    if not changes:
        return ""
    used = {change.key for row in plan.rows for change in behind_row(plan, row)}
    idle = [change.key for change in changes if change.key not in used]
    if not idle:
        return changes_note(changes)
    note = f"{changes_note(changes)} No figure here rests on {', '.join(idle)}."
    is_packaged = any(corpus.model == str(PACKAGED_BACKGROUND) for corpus in plan.corpora.values())
    if is_packaged and any(key.startswith("background.") for key in idle):
        note += " The background model is the packaged one; to train your own, give speech with --background."
    return note


def of_run(plan: Plan) -> Settings:
    """What results.json says of the whole run, and `compare` reads."""
    found = {name: corpus for name, corpus in plan.corpora.items() if not corpus.missing}
    return {
        "seed": plan.experiment.seed,
        "changed_settings": {c.key: {"value": c.value, "default": c.default} for c in plan.experiment.changes},
        "data": {
            name: corpus.title if corpus.model else f"{corpus.title}, {len(corpus.utterances)} recordings"
            for name, corpus in found.items()
        },
    }


def trained_on(plan: Plan, row: Row) -> str:
    sizes = sorted(len(fold.training.utterances) // (1 + row.copies) for fold in row.folds)
    corpora = dict.fromkeys(plan.corpora[u.corpus].title for u in row.folds[0].training.utterances)
    count = f"{sizes[0]}" if sizes[0] == sizes[-1] else f"{sizes[0]} to {sizes[-1]}"
    once = row.copies < len(row.conditions[1:])
    conditions = f"clean, and one of {', '.join(row.conditions[1:])}" if once else ", ".join(row.conditions)
    parts = [f"{count} recordings of {' and '.join(corpora)} ({conditions})"]
    background = background_of(plan, row)
    if background:
        parts.append(f"background: {background.title}")
    parts += filter(None, (front_end.credit() for front_end in plan.config.front_ends_of(row.system)))
    return "; ".join(parts)


def saw_test_speaker(row: Row) -> str:
    shared = "; training held other recordings of the same speakers" if row.task.shared_speakers else ""
    return SAW[row.norm] + UNITS.get(row.task.unit, "") + shared


def versions() -> dict[str, str]:
    found = {"emofactor": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
