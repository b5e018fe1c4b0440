"""What a row was trained on, and what saw the test speaker's audio."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from emofactor import __version__
from emofactor.pipeline.data import Corpus
from emofactor.pipeline.plan import Plan, Row

LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "soundfile",
    "soxr",
    "python-crfsuite",
    "opensmile",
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
}
UNITS = {
    "oracle": "; the test labels joined runs of one emotion",
    "context": "; two utterances on each side were scored with it",
}


def background_of(plan: Plan, row: Row) -> Corpus | None:
    needed = any("features" not in entry for entry in plan.experiment.representations(row.system))
    return plan.corpora[row.folds[0].training.background] if needed else None


def corpus_notes(plan: Plan, row: Row) -> list[str]:
    notes = [f"{name}: {note}." for name in row.task.corpora for note in plan.corpora[name].notes]
    if background := background_of(plan, row):
        hours = (
            f", {sum(background.utterances.seconds) / 3600:.1f} h of {len(set(background.utterances.voices))} speakers"
        )
        notes.append(f"Background: {background.title}{'' if background.model else hours}.")
    return notes


def trained_on(plan: Plan, row: Row) -> str:
    sizes = sorted(len(fold.training.utterances) // len(row.conditions) for fold in row.folds)
    corpora = dict.fromkeys(plan.corpora[u.corpus].title for u in row.folds[0].training.utterances)
    count = f"{sizes[0]}" if sizes[0] == sizes[-1] else f"{sizes[0]} to {sizes[-1]}"
    parts = [f"{count} recordings of {' and '.join(corpora)} ({', '.join(row.conditions)})"]
    parts += [f"background: {background.title}"] if (background := background_of(plan, row)) else []
    parts += [
        f"encoder: {e['model']} at {e['revision']}"
        for e in plan.experiment.front_ends(row.system)
        if e["type"] == "encoder"
    ]
    return "; ".join(parts)


def saw_test_speaker(row: Row) -> str:
    shared = "; training held other recordings of the same speakers" * ("SHARED" in row.task.protocol)
    return SAW[row.norm] + UNITS.get(row.task.unit, "") + shared


def versions() -> dict[str, str]:
    found = {"emofactor": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
