"""Results name the settings that differ from the defaults, on the rows that rest on them."""

import csv
import json
import re

import numpy as np
import pytest

from emofactor.recipe.changed import behind_row
from emofactor.report import provenance
from emofactor.store import archive
from emofactor.system import changes, settings
from helpers import here, plan_of, results, run_here, say

LETTERS = {"angry": "W", "happy": "F", "neutral": "N", "sad": "T"}
ASSIGNMENTS = ["background.ubm.mixtures=8", "background.eigenvoices.rank=3", "backends.svm.cost=2", "corpus_folders="]


@pytest.fixture(scope="module")
def options(study, tmp_path_factory):
    """Synthetic voices under EMO-DB's names."""
    corpus = tmp_path_factory.mktemp("emodb")
    for speaker in (3, 8, 9):
        for emotion, letter in LETTERS.items():
            for take in range(3):
                say(corpus / f"{speaker:02}a0{take + 1}{letter}a.wav", speaker, emotion, take)
    return {"corpus": [str(corpus)], "background": [str(study.background)], "tasks": ["emodb4"]}


@pytest.fixture(scope="module")
def work(options, tmp_path_factory):
    work = tmp_path_factory.mktemp("changed") / "work"
    mine = "systems.mine={like: ivector-gb, vectors: [functionals], backend: ridge}"
    assignments = [*ASSIGNMENTS, "augmentation=", mine]
    run_here("emodb", work, None, report=True, systems=["ef-gb", "mine"], assignments=assignments, **options)
    return work


def test_the_changes_are_what_set_takes_to_make_them(tmp_path):
    typed = [
        "backends.own={like: svm, cost: 0.003}",
        "augmentation=",
        "systems.light.one_copy=yes",
        "labels.mapping.a=b",
    ]
    config = settings.with_assignments(settings.load(), [*typed, "background.ubm.mixtures=64"], tmp_path)
    found = changes.from_defaults(config, settings.load())
    assert set(map(str, found)) == {
        "backends.own.like=svm",
        "backends.own.cost=0.003 (default 0.02)",
        "augmentation=[] (default [phone, noise, reverb])",
        "systems.light.one_copy=true (default false)",
        "labels.mapping.a=b",
    }
    assert settings.with_assignments(settings.load(), [change.assignment for change in found], tmp_path) == config
    assert changes.from_defaults(settings.load(), settings.load()) == []


def test_a_row_names_only_what_it_rests_on(work):
    rows = results(work)
    background = {"background.ubm.mixtures": 8, "background.eigenvoices.rank": 3}
    assert rows["emodb4", "ef-gb", "pooled"]["changed_settings"] == background
    assert rows["emodb4", "ef-gb", "none"]["changed_settings"] == background | {"augmentation": []}
    assert all(key.startswith("systems.mine.") for key in rows["emodb4", "mine", "none"]["changed_settings"])
    everything = json.loads((work / "results.json").read_text())["changed_settings"]
    assert everything["backends.svm.cost"] == {"value": 2, "default": 0.02}


@pytest.mark.parametrize("name", ["RESULTS.md", "report.html", "tables/first-table-2-intra.tex", "tables/emodb4.csv"])
def test_every_kind_of_result_names_them(work, name):
    assert "background.eigenvoices.rank=3" in (work / name).read_text().replace(r"\allowbreak{}", "")


def test_a_saved_model_names_them(work, capfd):
    here("info", work / "models/ef-gb.h5")
    (line,) = [line for line in capfd.readouterr().out.splitlines() if "differ from the defaults" in line]
    assert "background.eigenvoices.rank=3 (default 50)" in line
    assert "svm" not in line


def test_a_papers_table_holds_what_ran_and_marks_it(work):
    with (work / "tables/first-table-2-intra.csv").open() as file:
        (line,) = csv.DictReader(file)
    accuracy = results(work)["emodb4", "ef-gb", "pooled"]["accuracy"]
    assert list(line.values())[:3] == ["ef-gb", f"{accuracy:.1f} ‡", "90.5"]
    assert list(line) == ["system", "emodb4", "paper", "changed settings"]
    text = (work / "RESULTS.md").read_text()
    assert re.search(r"changed ‡ +\| 90.5", text)
    assert re.search(r"- Not run: smile-elm200, .*: add to --systems", text)
    assert "No figure here rests on backends.svm.cost." in text


def test_the_packaged_background_has_no_use_for_more_iterations(options, tmp_path):
    assignments = ["background.ubm.iterations=20", "corpus_folders="]
    packaged = options | {"background": [], "systems": ["ef-gb"], "assignments": assignments}
    plan = plan_of("emodb", tmp_path / "work", None, **packaged)
    assert [behind_row(plan, row) for row in plan.rows] == [[], [], []]
    assert "give speech with --background" in provenance.changes_of_report(plan)


def test_the_page_marks_the_best_row_and_its_links_lead_to_files(work):
    page = (work / "report.html").read_text()
    rows = results(work).values()
    highest = max(row["accuracy"] for row in rows)
    marked = re.findall(r'<tr class="best">.*?</span>([\w-]+)<.*?<td[^>]*>(\w+)', page, re.DOTALL)
    assert marked == [(row["system"], row["speaker_norm"]) for row in rows if row["accuracy"] == highest]
    assert page.count('<div class="panel">') == len(rows)
    links = set(re.findall(r'href="((?:tables|figures)/[^"]+)"', page))
    assert all((work / link).is_file() for link in links)
    assert links >= {str(path.relative_to(work)) for path in [*work.glob("figures/*.pdf"), *work.glob("tables/*.tex")]}


def test_a_system_has_one_colour(work):
    swatches = set(re.findall(r'background: (#\w{6})"></span>([\w-]+)', (work / "report.html").read_text()))
    colours = {system: colour for colour, system in swatches}
    assert len(swatches) == len(set(colours.values())) == 2
    for name in ("det", "speakers"):
        drawn = set(re.findall(r"stroke: (#\w{6})", (work / f"figures/emodb4-{name}.svg").read_text()))
        assert drawn - {"#000000", "#b0b0b0"} == set(colours.values())


def test_mean_emotion_factors_are_those_of_the_folds_test_vectors(work):
    records = json.loads((work / "results.json").read_text())["emotion_factors"]
    (record,) = [record for record in records if record["speaker_norm"] == "pooled"]
    folds = [archive.read(path)[1] for path in work.glob("exp/emodb4/??/emotion-factors/test-vectors.pooled.h5")]
    letters = np.array([name[-2] for fold in folds for name in fold["utterances"]])
    vectors = np.vstack([fold["vectors"] for fold in folds])
    assert record["classes"] == [*record["factors"], "neutral"] == ["angry", "happy", "sad", "neutral"]
    expected = [vectors[letters == LETTERS[name]].mean(axis=0) for name in record["classes"]]
    np.testing.assert_allclose(record["means"], expected, atol=1e-5)
    assert record["n"] == [9, 9, 9, 9]
    assert (work / "figures/emodb4-emotion-factors-means.pdf").exists()
