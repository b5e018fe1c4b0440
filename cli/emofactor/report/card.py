"""The general model's card: its data, its figures on unseen corpora, and what it must not be used for."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import jinja2
import numpy as np

from emofactor.data.utterance import CLEAN
from emofactor.evaluation import intervals, transfer
from emofactor.recipe.general import CHANNELS, General, Test
from emofactor.recipe.plan import Plan
from emofactor.report import provenance
from emofactor.report.outcome import held_out
from emofactor.report.table import Table, markdown_text, with_interval
from emofactor.util.arrays import Array, Settings
from emofactor.util.text import csv_text

MIN_NEUTRAL = 10
MEASURES = {"uar": "mean recall", "distress_auc": "distress AUC", "calibration_error": "calibration error"}


class Tested:
    def __init__(self, test: Test) -> None:
        self.corpus, self.condition = test.corpus, test.condition
        folds = [held_out(path, utterances) for utterances, path in test.folds]
        self.utterances, self.classes = [u for utterances, _ in test.folds for u in utterances], folds[0].classes
        self.scores = np.vstack([fold.log_probabilities(1.0, self.classes) for fold in folds])
        self.labels, self.speakers = (
            np.array([getattr(u, f) for u in self.utterances]) for f in ("emotion", "speaker")
        )
        self.name = f"general-to-{self.corpus.name}" + f"-{self.condition}" * (self.condition != CLEAN)

    def figures(self, rows: Array | slice = slice(None)) -> Settings:
        scores, labels = self.scores[rows], self.labels[rows]
        if not self.corpus.labelled:
            neutral = np.array(self.classes)[scores.argmax(axis=1)] == "neutral"
            return {"n": len(labels), "alarms": transfer.alarms(scores, self.classes), "neutral": 100 * neutral.mean()}
        four, correct = transfer.four_emotions(scores, self.classes, labels)
        found: Settings = {
            "n": len(labels),
            "uar": None,
            "distress_auc": transfer.distress_auc(scores, self.classes, labels),
        }
        if four.any():
            names, numbers = np.unique(labels[four], return_inverse=True)
            found["recall"] = {name: 100 * correct[labels[four] == name].mean() for name in names.tolist()}
            found["uar"] = float(np.mean(list(found["recall"].values())))
            people = np.unique(self.speakers[rows][four], return_inverse=True)[1]
            found["uar_interval"] = intervals.of_share(correct, people, numbers)
        return found | {"calibration_error": transfer.calibration_error(scores, self.classes, labels)}

    def predictions(self) -> Iterator[list[object]]:
        yield ["utterance", "speaker", "reference", "predicted", *self.classes]
        for u, row in zip(self.utterances, np.exp(self.scores), strict=True):
            yield [u.id, u.speaker, u.emotion, self.classes[row.argmax()], *(float(f"{value:.6g}") for value in row)]


def files_of(plan: Plan, general: General) -> dict[str, str]:
    tested = {one: one.figures() for one in map(Tested, general.tests)}
    acted = {one: figures for one, figures in tested.items() if one.corpus.labelled}
    means = {condition: _means([f for one, f in acted.items() if one.condition == condition]) for condition in CHANNELS}
    tables = [_by_language(plan, acted, means), _by_sex(plan, acted), _conversation(tested)]
    rows = [
        {"task": one.name, "system": "general", "speaker_norm": "none", **figures, "notes": one.corpus.notes}
        for one, figures in tested.items()
    ]
    results = {"recipe": plan.experiment.name, "rows": rows, "means": means, "not_run": general.missing}
    template = jinja2.Template(Path(__file__).with_name("card.md").read_text(encoding="utf-8"), trim_blocks=True)
    card = template.render(
        settings=general.settings,
        encoder=plan.config.features[plan.config.general_features].pinned().credit(),
        tables=[table.markdown() for table in [_data(general), *tables] if table.rows],
        missing=map(markdown_text, general.missing),
        versions=provenance.versions(),
    )
    files = {f"predictions/{one.name}.csv": csv_text(one.predictions()) for one in tested}
    files["results.json"] = (
        json.dumps(results | {"versions": provenance.versions()}, indent=1, ensure_ascii=False) + "\n"
    )
    return files | {"RESULTS.md": card + "\n", "models/general.md": card + "\n"}


def _means(figures: list[Settings]) -> Settings:
    known = {name: [one[name] for one in figures if one[name] is not None] for name in MEASURES}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}


def _cells(figures: Settings) -> list[str]:
    cells = ["" if figures[name] is None else f"{figures[name]:.1f}" for name in MEASURES]
    return [with_interval(figures["uar"], figures["uar_interval"]), *cells[1:]] if "uar_interval" in figures else cells


def _data(general: General) -> Table:
    rows = []
    for corpus in general.trained + general.ordinary:
        used = general.usable(corpus) if corpus.labelled else corpus.utterances
        languages, speakers = sorted(set(used.column("language"))), len(set(used.column("speaker")))
        count = f"{len(used)} of {len(corpus.utterances)}" if corpus.labelled else f"{len(used)} without labels"
        rows.append([corpus.title, " ".join(languages), count, str(speakers), corpus.credit])
    notes = [f"{corpus.title}: {note}." for corpus in general.trained + general.ordinary for note in corpus.notes]
    header = ["corpus", "language", "recordings used", "speakers", "credit and licence"]
    return Table("data", "Training data", header, rows, notes)


def _by_language(plan: Plan, acted: dict[Tested, Settings], means: dict[str, Settings]) -> Table:
    rows = []
    for condition in CHANNELS if acted else ():
        for one in (one for one in acted if one.condition == condition):
            languages = " ".join(sorted({u.language for u in one.utterances}))
            rows.append([condition, one.corpus.title, languages, str(acted[one]["n"]), *_cells(acted[one])])
        rows.append([condition, "Mean", "", "", *_cells(means[condition])])
    corpora = {one.corpus.name: one.corpus for one in acted}.values()
    development = [corpus.title for corpus in corpora if corpus.name in plan.config.general.development]
    notes = [
        f"The method was chosen among variants on {', '.join(development)}:"
        " they are development sets, so their figures are optimistic."
    ]
    notes = notes * bool(development) + [
        " ".join([f"{c.title}: {c.credit}.", *(f"{n}." for n in c.notes)]) for c in corpora
    ]
    return Table(
        "unseen",
        "Unseen corpora, by language and channel",
        ["channel", "corpus", "language", "n", *MEASURES.values()],
        rows,
        notes,
    )


def _by_sex(plan: Plan, acted: dict[Tested, Settings]) -> Table:
    rows = []
    for one in acted:
        if pattern := getattr(plan.config.corpora.get(one.corpus.name), "women", ""):
            women = np.array([bool(re.search(pattern, speaker)) for speaker in one.speakers])
            for sex, chosen in (("female", women), ("male", ~women)):
                if chosen.any():
                    figures = one.figures(chosen)
                    if (one.labels[chosen] == "neutral").sum() < MIN_NEUTRAL:
                        figures["distress_auc"] = None
                    rows.append([one.corpus.title, one.condition, sex, str(chosen.sum()), *_cells(figures)])
    notes = [f"There is no AUC where fewer than {MIN_NEUTRAL} recordings are neutral."]
    return Table(
        "sex",
        "By sex, where the speakers' names give it",
        ["corpus", "channel", "sex", "n", *MEASURES.values()],
        rows,
        notes,
    )


def _conversation(tested: dict[Tested, Settings]) -> Table:
    rows = [
        [one.corpus.title, one.condition, str(figures["n"]), f"{figures['neutral']:.1f}", f"{figures['alarms']:.1f}"]
        for one, figures in tested.items()
        if not one.corpus.labelled
    ]
    header = ["corpus", "channel", "turns", "called neutral", "P(angry, fearful or sad) above 0.7"]
    note = "Each turn is scored by a model that has heard neither its speaker nor its recording."
    note += " This is a development set too."
    return Table("conversation", "Ordinary conversation", header, rows, [note])
