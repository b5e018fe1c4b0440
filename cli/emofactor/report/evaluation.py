"""The figures of `evaluate`, as a record and as text."""

from collections import Counter
from collections.abc import Sequence

from emofactor.evaluation.answers import REFUSED
from emofactor.inference import batch, evaluating
from emofactor.inference.batch import Result
from emofactor.inference.model import Model
from emofactor.report.table import Table, with_interval
from emofactor.util.arrays import Settings
from emofactor.util.text import tidy

MEASURES = {
    "uar": "mean recall",
    "uar_four": "mean recall, choosing among angry, happy, neutral and sad",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "distress_auc": "distress AUC",
    "calibration_error": "calibration error",
}


def record(model: Model, results: Sequence[Result], adaptive: bool) -> Settings:
    answers = evaluating.answers_of(model, results, adaptive)
    counted = [own.utterance for own in results if own.utterance.emotion in model.emotions]
    others = Counter(own.utterance.emotion for own in results if own.utterance.emotion not in model.emotions)
    return {
        "model": str(model.path),
        "speaker_norm": "adaptive" if adaptive else "none",
        "speakers": len(set(answers.speakers)) if all(u.speaker for u in counted) else None,
        **answers.figures(),
        "unlabelled": others.pop("", 0),
        "unknown_labels": dict(sorted(others.items())),
        "refusals": [str(own.error) for own in results if own.error and own.utterance.emotion in model.emotions],
        "trained_on": [own.utterance.where for own in results if own.trained_on],
    }


def cell(figures: Settings, name: str) -> str:
    """A figure with its interval, as far as they exist."""
    if figures[name] is None:
        return ""
    interval = figures.get("interval" if name == "accuracy" else f"{name}_interval")
    return with_interval(figures[name], interval) if interval else f"{figures[name]:.1f}"


def text(figures: Settings, results: Sequence[Result]) -> str:
    summary = [[title, cell(figures, name)] for name, title in MEASURES.items() if figures[name] is not None]
    how = "with source and speaker factors" if figures["speaker_norm"] == "adaptive" else "each scored alone"
    tables = [
        Table("summary", f"{figures['n']} recording(s), {how}", ["figure", "percent (95% interval)"], summary, []),
        _by_class(figures),
    ]
    notes = [f"{tidy(note)}\n" for note in [*_notes(figures), batch.trained_on_note(results)] if note]
    return "\n".join([*(table.markdown() for table in tables), *(["".join(notes)] if notes else [])])


def _by_class(figures: Settings) -> Table:
    confusion = figures["confusion"]
    answers = [name for name in next(iter(confusion.values())) if name != REFUSED or figures["refused"]]
    rows = [
        [
            label,
            with_interval(figures["recall"][label], figures["recall_interval"][label]),
            f"{figures['precision'][label]:.1f}",
            *(str(counts[name]) for name in answers),
        ]
        for label, counts in confusion.items()
    ]
    header = ["label", "recall (95% interval)", "precision", *answers]
    return Table("classes", "By label, with the count of each answer", header, rows, [])


def _notes(figures: Settings) -> list[str]:
    notes = []
    if figures["refused"]:
        notes.append(f"{figures['refused']} recording(s) were refused, and count as wrong:")
        notes += figures["refusals"][: batch.MAX_NAMED]
        if figures["refusals"][batch.MAX_NAMED :]:
            notes.append("--format json names them all.")
    if figures["unknown_labels"]:
        counts = ", ".join(f"{label} {count}" for label, count in figures["unknown_labels"].items())
        notes.append(
            f"Not counted, since the model lacks their label: {counts}. labels.mapping in --config maps labels."
        )
    if figures["unlabelled"]:
        notes.append(f"Not counted, since they have no label: {figures['unlabelled']} recording(s).")
    if figures["speakers"] is None:
        notes.append(
            "Without a speaker column each recording counts as a new speaker, so the intervals may be too narrow."
        )
    return notes
