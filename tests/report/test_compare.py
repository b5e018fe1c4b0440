"""`compare`, on results whose answers are known, and the options of a sweep."""

import csv
import json
import os
import statistics

import click
import numpy as np
import pytest

from emofactor import UserError
from emofactor.evaluation import intervals
from emofactor.recipe.experiment import Experiment, Options, configure
from emofactor.run.reuse import offer_archives
from emofactor.store.workdir import HELD_BY_RUN, WorkDir
from helpers import here, write_table

RANK = "background.eigenvoices.rank"
SPEAKERS = np.arange(120) // 15
LABELS = np.where(np.arange(120) % 3, "calm", "angry")


def finished(folder, share, seed=0, rank=50, system="ef-gb", labels=LABELS):
    """A run that is right on about this share of the recordings. Returns where it is right."""
    right = np.random.default_rng([seed, rank]).random(len(labels)) < share
    said = np.where(right, labels, np.where(labels == "calm", "angry", "calm"))
    (folder / "predictions").mkdir(parents=True)
    lines = [[f"u{i}", SPEAKERS[i], "1", labels[i], said[i]] for i in range(len(labels))]
    write_table(folder / "predictions/p.csv", lines, ["utterance", "speaker", "fold", "reference", "predicted"])
    changed = {} if rank == 50 else {RANK: rank}
    row = {"task": "t", "system": system, "speaker_norm": "none", "n": len(labels), "accuracy": 100 * right.mean()}
    row |= {"uar": 100 * np.mean([right[labels == name].mean() for name in ("calm", "angry")])}
    row |= {"predictions": "predictions/p.csv", "folds": "by speaker", "synthetic": False, "changed_settings": changed}
    results = {"rows": [row], "seed": seed, "data": {"c": "mine"}, "versions": {"emofactor": "1"}}
    results["changed_settings"] = {key: {"value": value, "default": 50} for key, value in changed.items()}
    (folder / "results.json").write_text(json.dumps(results))
    return right


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(HELD_BY_RUN, str(tmp_path / "work/compare"))

    def compared(*arguments):
        here("compare", *arguments)
        return json.loads((tmp_path / "work/compare/compare.json").read_text())

    return compared


@pytest.mark.parametrize("measure", ["accuracy", "uar"])
def test_a_sweep_is_sorted_paired_with_the_first_and_drawn(compare, tmp_path, capfd, measure):
    right = {
        rank: finished(tmp_path / f"r{rank}", share, rank=rank) for rank, share in ((50, 0.6), (100, 0.9), (5, 0.5))
    }
    rows = compare("r50", "r100", "r5", "--measure", measure)["rows"]
    assert [row["group"] for row in rows] == ["r5", "r50", "r100"]
    assert rows[2]["difference"] == pytest.approx(rows[2]["mean"] - rows[1]["mean"])
    classes = LABELS if measure == "uar" else None
    assert rows[2]["interval"] == pytest.approx(intervals.of_difference(right[100], right[50], SPEAKERS, classes))
    assert rows[2]["interval"][0] > 0
    assert f"| {RANK} | 5   | 50  | 100  |" in capfd.readouterr().out
    assert RANK in (tmp_path / "work/compare/figures/t-curve.svg").read_text()
    assert 'href="figures/t-curve.pdf"' in (tmp_path / "work/compare/compare.html").read_text()


def test_seeds_of_one_setting_give_their_mean_and_spread(compare, tmp_path):
    usual = [100 * finished(tmp_path / f"a{seed}", 0.6, seed).mean() for seed in range(3)]
    other = [100 * finished(tmp_path / f"b{seed}", 0.8, seed, rank=9).mean() for seed in range(2)]
    low, high = compare("a0", "b0", "a1", "b1", "a2")["rows"][::-1]
    assert (low["mean"], low["spread"]) == pytest.approx((statistics.mean(usual), statistics.stdev(usual)))
    assert high["difference"] == pytest.approx(statistics.mean(other) - statistics.mean(usual))
    (alone,) = compare("a0", "a1", "a2")["rows"]
    assert alone["by_seed"] == pytest.approx(usual)
    with (tmp_path / "work/compare/tables/rows.csv").open() as file:
        assert list(csv.reader(file))[1][-1] == f"{statistics.mean(usual):.1f} ± {statistics.stdev(usual):.1f}"


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"system": "light"}, "a and b have no row in common.* ef-gb on t; and light on t"),
        ({"system": "light", "seed": 1}, "no row in common"),
        ({"labels": LABELS[:-2]}, "only one of them tests 2 of the recordings, such as u118"),
        ({"labels": LABELS[:-2], "seed": 1}, "a and b cannot be paired"),
        ({"labels": np.array(["calm", *LABELS[1:]])}, "1 recording.* another label or speaker, such as u0"),
    ],
)
def test_runs_that_cannot_be_paired(compare, tmp_path, other, message):
    finished(tmp_path / "a", 0.6)
    finished(tmp_path / "b", 0.6, **other)
    with pytest.raises(UserError, match=message):
        compare("a", "b")


def test_folders_that_hold_no_sound_results(compare, tmp_path):
    for name in "abcd":
        finished(tmp_path / name, 0.6, rank=ord(name))
    (tmp_path / "b/results.json").write_text('{"rows": []}')
    (tmp_path / "c/predictions/p.csv").write_bytes((tmp_path / "a/predictions/p.csv").read_bytes()[:-24])
    (tmp_path / "d/results.json").unlink()
    messages = {"b": "emofactor report --work b", "c": "p.csv", "d": "no work directory", "./a": "named twice"}
    for name, message in messages.items():
        with pytest.raises(UserError, match=message):
            compare("a", name)
    with pytest.raises(click.UsageError, match="two or more"):
        compare("a")


def test_set_is_remembered_until_it_is_given_again(tmp_path):
    work = WorkDir(tmp_path)
    configure("demo", Options(assignments=[f"{RANK}=7"]), None).save(work)
    earlier = Experiment.load(work)
    assert configure("demo", Options(), None, earlier).config.background.eigenvoices.rank == 7
    again = configure("demo", Options(assignments=["augmentation="]), None, earlier)
    assert [change.key for change in again.changes] == ["augmentation"]


def test_reuse_links_equal_archives_and_computes_the_rest(study, tmp_path):
    def run(name, rank):
        study.run(
            tmp_path / name,
            changes={"augmentation": [], "systems": {"ef-gb": {"speaker_norms": ["pooled"]}}},
            assignments=[f"{RANK}={rank}"],
        )

    run("first", 2)
    (tmp_path / "first/exp/background/stats.h5").write_bytes(b"cut short")
    offer_archives(WorkDir(tmp_path / "second"), tmp_path)
    run("second", 3)
    names = ["features/sdc67/custom/clean/1", "background/ubm", "background/stats", "background/eigenvoices"]
    shared = [os.path.samefile(*(tmp_path / f"{work}/exp/{name}.h5" for work in ("first", "second"))) for name in names]
    assert shared == [True, True, False, False]
    with pytest.raises(UserError, match="no work directory"):
        offer_archives(WorkDir(tmp_path / "third"), study.background)
