"""A general model's card: its data, its figures on unseen corpora, and what it must not be used for."""

import json
import re
from pathlib import Path

import jinja2
import numpy as np

from emofactor.data.utterance import CLEAN
from emofactor.evaluation import batches
from emofactor.inference.model import Model
from emofactor.recipe.general import General
from emofactor.recipe.plan import Plan
from emofactor.report import provenance
from emofactor.report.evaluation import cell
from emofactor.report.table import Table, markdown_text
from emofactor.report.unseen import CHANNELS, NORMS, Unseen, run_tests
from emofactor.util.arrays import Settings
from emofactor.util.text import csv_text

MIN_NEUTRAL = 10
MEASURES = {"uar_four": "mean recall", "distress_auc": "distress AUC", "calibration_error": "calibration error"}


def files_of(plan: Plan, general: General, nj: int) -> dict[str, str]:
    tests = run_tests(Model(general.model), general, nj)
    acted = [test for test in tests if test.is_acted]
    development = [test for test in acted if test.corpus.name in general.settings.development] or acted
    batch_figures = {test.corpus.title: test.by_kind_of_batch() for test in development if test.condition == CLEAN}
    tables = [
        _data(general),
        *(_by_corpus(general, acted, development, condition) for condition in CHANNELS),
        _by_batch(batch_figures),
        _neutral_speech([test for test in tests if not test.is_acted]),
        _by_sex(plan, acted),
    ]
    template = jinja2.Template(Path(__file__).with_name("card.md").read_text(encoding="utf-8"), trim_blocks=True)
    card = template.render(
        system=general.system,
        settings=general.settings,
        encoder=plan.config.features[general.features].pinned().credit(),
        tables=[table.markdown() for table in tables if table.rows],
        credits=[markdown_text(" ".join(_credit(test))) for test in tests if test.condition == CLEAN],
        missing=map(markdown_text, general.missing),
        versions=provenance.versions(),
    )
    results = {
        "recipe": plan.experiment.name,
        "rows": [test.record(general.system, norm) for test in tests for norm in NORMS],
        "means": {condition: _means(development, condition, "none") for condition in CHANNELS},
        "batches": batch_figures,
        "not_run": general.missing,
        "versions": provenance.versions(),
    }
    files = {f"predictions/{test.name}.csv": csv_text(test.predictions()) for test in tests}
    files["results.json"] = json.dumps(results, indent=1, ensure_ascii=False) + "\n"
    return files | {"RESULTS.md": card + "\n", f"models/{general.system}.md": card + "\n"}


def _credit(test: Unseen) -> list[str]:
    corpus = test.corpus
    return [f"{corpus.title}: {corpus.credit or 'your own'}.", *(f"{note}." for note in corpus.notes)]


def _means(tests: list[Unseen], condition: str, norm: str) -> Settings:
    rows = [test.figures[norm] for test in tests if test.condition == condition]
    known = {name: [row[name] for row in rows if row[name] is not None] for name in MEASURES}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}


def _data(general: General) -> Table:
    rows = []
    for corpus in general.trained + general.unlabelled:
        used = general.usable(corpus) if corpus.labelled else corpus.utterances
        languages = " ".join(sorted(set(used.column("language"))))
        count = f"{len(used)} of {len(corpus.utterances)}" if corpus.labelled else f"{len(used)} without labels"
        speakers = str(len(set(used.column("speaker")))) if languages else ""
        rows.append([corpus.title, languages, count, speakers, corpus.credit])
    notes = [f"{corpus.title}: {note}." for corpus in general.trained + general.unlabelled for note in corpus.notes]
    header = ["corpus", "language", "recordings used", "speakers", "credit and licence"]
    return Table("data", "Training data", header, rows, notes)


def _by_corpus(general: General, acted: list[Unseen], development: list[Unseen], condition: str) -> Table:
    def cells(alone: Settings, adaptive: Settings) -> list[str]:
        others = [f"{alone[name]:.1f}" if alone[name] is not None else "" for name in list(MEASURES)[1:]]
        return [cell(alone, "uar_four"), cell(adaptive, "uar_four"), *others]

    marks = dict.fromkeys(general.settings.development, " *") | dict.fromkeys(general.settings.consulted, " †")
    rows = []
    for test in (test for test in acted if test.condition == condition):
        alone = test.figures["none"]
        title = test.corpus.title + marks.get(test.corpus.name, "")
        languages = " ".join(sorted(set(test.corpus.utterances.column("language"))))
        rows.append([title, languages, str(alone["n"]), str(alone["refused"]), *cells(alone, test.figures["adaptive"])])
    notes = []
    if rows:
        starred = any(row[0].endswith("*") for row in rows)
        means = (_means(development, condition, norm) for norm in NORMS)
        rows.append(["Mean of those with *" if starred else "Mean", "", "", "", *cells(*means)])
        if starred:
            notes.append(
                "* A development set: the method was chosen among variants on it, so its figures are optimistic."
            )
    if any(row[0].endswith("†") for row in rows):
        notes.append("† One prior of --adaptive, that of mild emotions, was chosen with this corpus in view.")
    header = [
        "corpus",
        "language",
        "n",
        "refused",
        "mean recall, alone",
        "adaptive",
        "distress AUC",
        "calibration error",
    ]
    title = "Unseen corpora" if condition == CLEAN else "The same through a simulated telephone line"
    return Table(condition, title, header, rows, notes if condition == CLEAN else [])


def _by_batch(figures: dict[str, dict[str, Settings]]) -> Table:
    rows = []
    for kind in next(iter(figures.values()), ()):
        gains = [own[kind]["adaptive"] - own[kind]["none"] for own in figures.values()]
        rows.append([kind, *(f"{gain:+.1f}" for gain in [*gains, np.mean(gains)])])
    notes = [
        "Points of mean recall, against the same recordings alone. The labels chose each batch, and the model did not"
        f" see them. Random batches are drawn {batches.DRAWS} times."
    ]
    return Table("batches", "What --adaptive gains, by kind of batch", ["batch", *figures, "mean"], rows, notes)


def _neutral_speech(tests: list[Unseen]) -> Table:
    rows = []
    for test in tests:
        for norm, how in zip(NORMS, ("alone", "adaptive"), strict=True):
            figures = test.figures[norm]
            shares = [f"{figures['recall']['neutral']:.1f}", f"{figures['alarms']:.1f}"]
            rows.append([test.corpus.title, test.condition, how, str(figures["n"]), *shares])
    header = ["corpus", "channel", "scored", "n", "called neutral", "P(angry, fearful or sad) above 0.7"]
    notes = ["The batch also holds the corpus's other recordings. The method was chosen on this corpus too."]
    return Table("neutral", "Neutral, spontaneous speech", header, rows, notes)


def _by_sex(plan: Plan, acted: list[Unseen]) -> Table:
    rows = []
    for test in acted:
        pattern = getattr(plan.config.corpora.get(test.corpus.name), "women", "")
        answers = test.answers["none"]
        women = np.array([bool(re.search(pattern, speaker, re.IGNORECASE)) for speaker in answers.speakers])
        for sex, chosen in (("female", women), ("male", ~women)):
            if pattern and chosen.any():
                figures = answers.where(chosen).figures()
                if (answers.labels[chosen] == "neutral").sum() < MIN_NEUTRAL:
                    figures["distress_auc"] = None
                cells = [cell(figures, name) for name in MEASURES]
                rows.append([test.corpus.title, test.condition, sex, str(chosen.sum()), *cells])
    notes = [f"Each recording alone. There is no AUC where fewer than {MIN_NEUTRAL} recordings are neutral."]
    header = ["corpus", "channel", "sex", "n", *MEASURES.values()]
    return Table("sex", "By sex, where the speakers' names give it", header, rows, notes)
