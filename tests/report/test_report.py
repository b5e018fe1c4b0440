"""The report's figures, worked out again from its predictions and the user's table."""

import csv
import io
import json
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image
from sklearn import metrics

from emofactor.report.files import write_all
from emofactor.util import drawing
from helpers import EMOTIONS, results, write_table

NAMES = dict(zip(EMOTIONS, ["怒り", "喜び", "a label that is far too long for any axis", "sad\U0010fffd"], strict=True))
SYSTEM = {"like": "ivector-gb", "vectors": ["functionals"], "backend": "ridge", "scaling": "standard"}


def lines(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def reported(study, tmp_path_factory):
    """Three speakers lack a class each, and the first recording has a wrong label."""
    folder, lacking = tmp_path_factory.mktemp("report"), {("01", 1), ("02", 3), ("03", 2)}
    rows = [
        [path, speaker, NAMES[emotion], "<b>f" if speaker < "03" else "m", f"take {number}"]
        for number, (path, speaker, emotion) in enumerate(study.rows)
        if (speaker, EMOTIONS.index(emotion)) not in lacking
    ]
    rows[0][2] = NAMES[EMOTIONS[3]]
    table = write_table(folder / "list.csv", rows, ("path", "speaker", "emotion", "sex", "comment"))
    changes = {"augmentation": [], "systems": {"mine": SYSTEM}}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout")
        plan = study.run(folder / "work", "mine", changes=changes, report=True, corpus=[str(table)])
    (row,) = results(work := folder / "work").values()
    return plan, work, row, lines(work / row["predictions"])


def assert_figures(ours, predictions):
    reference, predicted = ([line[name] for line in predictions] for name in ("reference", "predicted"))
    macro = metrics.precision_recall_fscore_support(
        reference, predicted, labels=sorted(set(reference)), average="macro", zero_division=0
    )
    theirs = 100 * np.array([metrics.accuracy_score(reference, predicted), *macro[:3]])
    assert [ours[name] for name in ("accuracy", "macro_precision", "uar", "macro_f1")] == pytest.approx(theirs)
    assert ours["n"] == len(reference)
    for figure, (low, high) in ((ours["accuracy"], ours["interval"]), (ours["uar"], ours["uar_interval"])):
        assert low <= figure <= high
        assert high - low > 10


def test_a_row_and_its_groups(reported):
    _, work, row, predictions = reported
    assert_figures(row, predictions)
    assert [(g["column"], g["group"], g["speakers"]) for g in row["groups"]] == [("sex", "<b>f", 2), ("sex", "m", 2)]
    for group, speakers in zip(row["groups"], (("01", "02"), ("03", "04")), strict=True):
        assert_figures(group, [line for line in predictions if line["speaker"] in speakers])
    assert [line["group"] for line in lines(work / "tables/custom-groups.csv")] == ["<b>f", "m"]
    page = (work / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;f" in page
    assert "Too many different values to group: comment." in page


def test_the_majority_is_that_of_each_folds_training_labels(reported):
    _, work, _, predictions = reported
    answers = []
    for line in predictions:
        counts = Counter(other["reference"] for other in predictions if other["fold"] != line["fold"])
        answers.append(line | {"predicted": min(counts, key=lambda name: (-counts[name], name))})
    assert len({line["predicted"] for line in answers}) > 1
    chance, majority = json.loads((work / "results.json").read_text(encoding="utf-8"))["baselines"]
    assert_figures(majority, answers)
    assert chance["accuracy"] == pytest.approx(25)
    assert [line["system"] for line in lines(work / "tables/custom.csv")] == ["mine", "chance", "majority"]


def test_the_wrong_label_is_the_first_suspect(reported, study):
    _, work, row, predictions = reported
    ranked = lines(work / "tables/custom-suspects.csv")
    assert len(ranked) == row["n"]
    assert ranked[0]["path"] == study.rows[0][0]
    assert {line["utterance"]: line["suggested"] for line in ranked if float(line["log_odds"]) > 0} == {
        line["utterance"]: line["predicted"] for line in predictions if line["predicted"] != line["reference"]
    }
    assert f'href="{Path(study.rows[0][0]).as_uri()}"' in (work / "report.html").read_text(encoding="utf-8")


def test_figures_fit_a_column_and_name_what_they_cannot_draw(reported):
    _, work, _, _ = reported
    assert Image.open(work / "figures/custom-confusion.png").width == 990
    pdf = (work / "figures/custom-confusion.pdf").read_bytes()
    assert b"IPAexGothic" in pdf
    assert b"/Type3" not in pdf
    assert "show boxes for them: sad\U0010fffd. " in (work / "RESULTS.md").read_text(encoding="utf-8")


def test_figures_are_the_same_files_on_any_number_of_cores(reported):
    plan, work, _, _ = reported
    before = {path: path.read_bytes() for path in work.glob("figures/*")}
    write_all(plan, nj=2)
    assert [path.name for path, content in before.items() if path.read_bytes() != content] == []


@pytest.mark.parametrize(("letters", "in_our_fonts"), [("怒喜", True), ("⟒⟓", False)])
def test_different_letters_are_different_pictures_and_not_boxes(letters, in_our_fonts):
    ours = [font_manager.get_font(font_manager.findfont(name)) for name in ("DejaVu Sans", "IPAexGothic")]
    assert any(font.get_char_index(ord(letters[0])) for font in ours) == in_our_fonts
    pictures = []
    for letter in letters:
        (figure := drawing.new_figure(0.3, 0.3)).text(0.2, 0.2, letter)
        files, undrawn = drawing.as_files(figure)
        assert not undrawn
        pictures.append(Image.open(io.BytesIO(files["png"])).tobytes())
    assert pictures[0] != pictures[1]
