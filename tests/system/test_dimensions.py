"""Regression on ratings. The voices are synthetic: pitch is made from arousal, and brightness from valence."""

import csv
import io
import json

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

import emofactor as package
from emofactor import UserError
from emofactor.corpora import custom
from emofactor.corpora.demo import speak
from emofactor.evaluation import agreement
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.system import settings, training
from emofactor.system.system import System
from emofactor.util.cache import Cache
from helpers import emofactor, write_table

CONFIG = settings.load()


def voice(path, speaker, take, arousal, valence):
    signal = speak(speaker, "neutral", take, 6)
    faster = np.interp(np.arange(0, len(signal) - 1, 2 ** (0.2 * (arousal - 3))), np.arange(len(signal)), signal)
    tilted = lfilter([1, -0.35 * (valence - 3)], 1, faster)
    soundfile.write(path, 0.5 * tilted / np.abs(tilted).max(), 16_000)
    return path


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("rated"), np.random.default_rng(0)
    ratings = rng.uniform(1, 5, (5, 20, 3)).round(1)
    return [
        [voice(folder / f"{s}-{take}.wav", s, take, *own[:2]), f"s{s}", *own]
        for s in range(5)
        for take, own in enumerate(ratings[s])
    ]


def read(tmp_path, header, rows, **columns):
    table = write_table(tmp_path / "t.csv", [[f"{i}.wav", "s", *row] for i, row in enumerate(rows)], header)
    return custom.read(table, CONFIG.reading, False, columns)


def test_ratings_alone_are_learnt_reported_saved_and_predicted(study, rated, tmp_path):
    table = write_table(tmp_path / "list.csv", rated, ["path", "speaker", "Arousal", "EmoVal", "dominance"])
    study.run(work := tmp_path / "work", "light", corpus=[str(table)], report=True)
    figures = {row["dimension"]: row for row in json.loads((work / "results.json").read_text())["dimensions"]}
    assert figures["arousal"]["ccc"] > 0.8 < figures["valence"]["ccc"]
    assert abs(figures["dominance"]["ccc"]) < 0.25  # it left no trace in the audio
    rows = list(csv.DictReader((work / figures["arousal"]["predictions"]).open()))
    x, y = (np.array([float(row[f"arousal_{side}"]) for row in rows]) for side in ("reference", "predicted"))
    lin = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    assert figures["arousal"]["ccc"] == pytest.approx(lin, abs=1e-4)
    assert "CCC" in (work / "RESULTS.md").read_text() and "CCC" in (work / "report.html").read_text()

    new = [[voice(tmp_path / f"{a}.wav", 2, 90, a, 6 - a), a] for a in (1.5, 4.5)]
    listed, model = write_table(tmp_path / "new.csv", new, ["path", "arousal"]), work / "models/light.h5"
    calm, excited = csv.DictReader(io.StringIO(emofactor("predict", model, listed, "--format", "csv").stdout))
    assert list(calm) == ["path", "familiarity", "arousal", "dominance", "valence", "input_arousal", "channel", "error"]
    assert_allclose(
        [float(row[d]) for row in (calm, excited) for d in ("arousal", "valence")], [1.5, 4.5, 4.5, 1.5], atol=1
    )
    assert all(segment.dimensions["arousal"] > 3.5 for segment in package.load_model(model).timeline(new[1][0]))
    assert "needs emotions" in emofactor("adapt", model, listed, "--output", tmp_path / "a.h5", ok=False).stderr


def test_one_model_has_emotions_and_ratings_and_learns_from_no_test_row(study, rated, tmp_path):
    def model_of(name, test_rating):
        rows = [
            [path, s, "high" if a > 3 else "low", *((test_rating or a, "test") if s == "s4" else (a, "train"))]
            for path, s, a, *_ in rated
        ]
        rows[0][3] = ""
        table = write_table(tmp_path / f"{name}.csv", rows, ["path", "speaker", "emotion", "arousal", "split"])
        study.run(tmp_path / "work", "light", corpus=[str(table)])
        return package.load_model(tmp_path / "work/models/light.h5")

    excited = voice(tmp_path / "new.wav", 1, 90, 4.7, 3)
    found = model_of("true", None).predict(excited)
    assert (found.emotion, found.dimensions["arousal"] > 3.8) == ("high", True)
    assert model_of("changed", 99).predict(excited) == found


@pytest.mark.parametrize(
    ("header", "cells", "columns", "emotions", "dimensions"),
    [
        (["label"], [["1.3"], ["2"]], {}, ["", ""], [{"rating": 1.3}, {"rating": 2}]),
        (["label"], [["1,5"], ["-2"]], {}, ["", ""], [{"rating": 1.5}, {"rating": -2}]),
        (["label"], [["03"], ["2"]], {}, ["03", "2"], [{}, {}]),
        (["label"], [["3"], ["2"]], {"dimensions": "label"}, ["", ""], [{"label": 3}, {"label": 2}]),
        (["rater1", "rater2"], [["1.5", "2"], ["3", ""]], {}, ["", ""], [{"rating": 1.75}, {"rating": 3}]),
        (["valence_r1", "valence_r2"], [["1", "2"], ["NA", "5"]], {}, ["", ""], [{"valence": 1.5}, {"valence": 5}]),
        (["valence 1", "valence mean"], [["1", "2"], ["1", "5"]], {}, ["", ""], [{"valence": 2}, {"valence": 5}]),
        (["emotion", "arousal", "age"], [["sad", "low", "30"]], {}, ["sad"], [{}]),
        (["emotion", "arousal"], [["sad", "?"], ["sad", "1"]], {"dimensions": ""}, ["sad"] * 2, [{}, {}]),
        (["emotion", "Stress"], [["sad", "7"]], {"dimensions": ["stress"]}, ["sad"], [{"stress": 7}]),
    ],
)
def test_which_columns_are_ratings(tmp_path, header, cells, columns, emotions, dimensions):
    listing = read(tmp_path, ["path", "speaker", *header], cells, **columns)
    assert not listing.problems
    assert [u.emotion for u in listing.utterances] == emotions
    assert [dict(u.dimensions) for u in listing.utterances] == dimensions


def test_raters_rows_are_averaged_and_a_word_among_ratings_is_a_problem(tmp_path):
    rows = [["a.wav", "s", "ann", "1"], ["a.wav", "s", "bo", "4"], ["b.wav", "s", "ann", "high"]]
    table = write_table(tmp_path / "t.csv", rows, ["path", "speaker", "rater", "arousal"])
    listing = custom.read(table, CONFIG.reading, False)
    assert [u.dimensions for u in listing.utterances] == [(("arousal", 2.5),)]
    assert "row 4: its arousal, 'high', is not a rating" in listing.problems[0]
    with pytest.raises(UserError, match="dimensions"):
        read(tmp_path, ["path", "speaker", "age"], [["30"]])


def test_regression_with_gaps_equals_scikit_learn():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((80, 120)).astype(np.float32)
    ratings = vectors[:, :2] + 3 + rng.standard_normal((80, 2))
    ratings[:25, 1] = np.nan
    ours = CONFIG.backends["ridge"].regress(vectors, ratings)
    for column, rows in enumerate([slice(None), slice(25, None)]):
        theirs = Ridge(0.3 * vectors[rows].var(axis=0).sum()).fit(vectors[rows], ratings[rows, column])
        assert_allclose(ours.score(vectors)[:, column], theirs.predict(vectors), atol=1e-3)


@pytest.mark.parametrize("kind", ["none", "enrolled", "pooled", "ratings"])
def test_streamed_vectors_give_the_model_of_held_ones(kind, monkeypatch):
    rng, voices, labels = np.random.default_rng(0), np.arange(900) // 30, np.arange(900) % 3
    vectors = (rng.standard_normal((900, 60)) + np.eye(60)[labels] + rng.standard_normal((30, 60))[voices]).astype("f")
    speakers = {"pooled": Speakers(voices.tolist()), "enrolled": Speakers(voices.tolist(), (labels == 0).tolist())}
    known = training.TrainingSet(speakers.get(kind, NOBODY), [f"c{label}" for label in labels])
    known = known._replace(labels=(), ratings={"arousal": (labels / 2).tolist()}) if kind == "ratings" else known
    classifier, sizes = CONFIG.classifier_of("encoder"), []

    def scores():
        source = training.TrainingVectors("v", *vectors.shape, lambda rows: sizes.append(len(rows)) or [vectors[rows]])
        return System.fit(classifier, source, known, 0, Cache()).score([vectors], known.speakers).raw

    held = scores()
    monkeypatch.setattr(training, "HELD_VALUES", 1000)
    monkeypatch.setattr(training, "SAMPLE_ROWS", 500)
    assert_allclose(scores(), held, atol=0.05 if kind == "enrolled" else 0.01)
    assert max(sizes[1:]) < 510


@pytest.mark.parametrize("speakers", [4, 8, 30])
def test_intervals_of_the_concordance_cover_the_truth(speakers):
    """Speakers differ in their ratings, and in the system's error."""
    rng, who, covered = np.random.default_rng(speakers), np.repeat(np.arange(speakers), 25), []
    for _ in range(300):
        reference = rng.normal(0, 0.5, speakers)[who] + rng.normal(0, 1, len(who))
        predicted = 0.6 * reference + rng.normal(0, 0.4, speakers)[who] + rng.normal(0, 0.5, len(who))
        low, high = agreement.interval(reference, predicted, who)
        covered.append(low < 2 * 0.6 * 1.25 / (1.25 + 0.36 * 1.25 + 0.16 + 0.25) < high)
    assert 0.88 < np.mean(covered) < 0.99


def test_a_dimension_that_only_the_test_rates_is_named_and_stops_nothing(study, rated, tmp_path):
    train = write_table(tmp_path / "a.csv", [row[:3] for row in rated[:40]], ["path", "speaker", "arousal"])
    test = write_table(tmp_path / "b.csv", [row[:4] for row in rated[80:]], ["path", "speaker", "arousal", "valence"])
    study.run(work := tmp_path / "work", "light", corpus=[str(train)], test=str(test), report=True)
    rows = json.loads((work / "results.json").read_text())["dimensions"]
    assert {(row["task"], row["dimension"], row["n"]) for row in rows} == {
        ("custom-dimensions", "arousal", 40),
        ("custom-to-test-dimensions", "arousal", 20),
    }
    assert "no rating to learn from: valence" in (work / "RESULTS.md").read_text()
