"""The stage commands on files alone, with no work directory."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from click import UsageError
from numpy.testing import assert_allclose, assert_array_equal

import emofactor as package
from emofactor import UserError
from emofactor.models.gmm import Gmm
from emofactor.models.posteriors import Aligner
from emofactor.stages import STAGES
from emofactor.store import archive
from emofactor.store.rows import Rows
from helpers import ROOT, archives, emofactor, here, write_table

needs_kaldi = pytest.mark.skipif(not shutil.which("copy-feats"), reason="needs Kaldi's programs")


@pytest.fixture(scope="module")
def made(study, tmp_path_factory):
    """The folder in which the manual's recipe has run."""
    folder = tmp_path_factory.mktemp("by hand")
    write_table(folder / "train.csv", study.rows[:36])
    write_table(folder / "test.csv", study.rows[36:])
    (folder / "speech").symlink_to(study.background)
    script = (ROOT / "docs/commands.md").read_text(encoding="utf-8").split("```bash\n")[1].partition("```")[0]
    shim = f'emofactor() {{ {shlex.quote(sys.executable)} -m emofactor "$@"; }}\n'
    emofactor("-euc", shim + script, command=["bash"], cwd=folder)
    return folder


@pytest.fixture
def inside(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "copy", symlinks=True))


def vectors(path):
    return archive.read(path)[1]["vectors"]


def test_the_manuals_recipe_learns_the_emotions_of_an_unseen_speaker(made, study):
    scores = archive.read(made / "scores.h5")[1]
    truth = {os.path.basename(path).removesuffix(".wav"): emotion for path, _, emotion in study.rows[36:]}
    predicted = scores["classes"][scores["scores"].argmax(axis=1)]
    assert np.mean([truth[key] == label for key, label in zip(scores["utterances"], predicted, strict=True)]) > 0.5
    assert not scores["in_training"].any()
    assert package.load_model(made / "model.h5").emotions == list(scores["classes"])


def test_a_model_states_the_sizes_that_it_was_trained_with(made):
    (stated,) = archive.read_header(made / "model.h5").settings["representations"]
    assert (stated["ubm"]["mixtures"], stated["total_variability"]["rank"]) == (32, 10)


@pytest.mark.parametrize(
    ("prepare", "command", "named"),
    [
        ("train-ubm --mixtures 32 --seed 1 speech.h5 x.h5", "train-tv x.h5 stats.h5 y.h5", "x.h5 stats.h5"),
        ("train-ubm --mixtures 32 --seed 1 speech.h5 x.h5", "extract-factors x.h5 stats.h5 y.h5", "x.h5 stats.h5"),
        ("extract-features --features sdc67 test.csv x.h5", "accumulate-stats ubm.h5 x.h5 y.h5", "ubm.h5 x.h5"),
        ("extract-factors ubm.h5 stats.h5 x.h5", "score backend.h5 x.h5 y.h5", "backend.h5 x.h5"),
        ("train-tv --rank 10 --seed 1 ubm.h5 stats.h5 x.h5", "make-model backend.h5 x.h5 y.h5", "backend.h5 x.h5"),
        ("", "train-backend train-vectors.h5 test.csv y.h5", "train-vectors.h5 lacks 12"),
        ("", "accumulate-stats train.h5 ubm.h5 y.h5", "train.h5 kind"),
    ],
)
def test_a_mismatch_names_the_files(inside, prepare, command, named):
    if prepare:
        here(*prepare.split())
    with pytest.raises(UserError) as raised:
        here(*command.split())
    assert all(word in str(raised.value) for word in named.split())
    assert not os.path.exists("y.h5")


@pytest.mark.parametrize("victim", ["train.csv", "tv.h5"])
def test_an_output_replaces_only_its_own_kind(inside, made, victim):
    with pytest.raises(UserError, match="left as it is"):
        here("train-ubm", "speech.h5", victim)
    with open(victim, "rb") as file:
        assert file.read() == (made / victim).read_bytes()


def test_options_are_never_ignored_in_silence(inside):
    with pytest.raises(UsageError, match="recipe's settings hold"):
        here("train-ubm", "--work", ".", "--mixtures", 8)
    with pytest.raises(UserError, match="4096"):
        here("train-ubm", "--mixtures", 5000, "speech.h5", "x.h5")


def test_a_list_chooses_the_utterances(inside):
    keys = Rows.of(Path("train.h5"), None).keys[5:1:-1]
    with open("some", "w") as file:
        file.writelines(f"{key} anything\n" for key in keys)
    here("extract-factors", "--utterances", "some", "tv.h5", "train.h5", "x.h5")
    assert_allclose(vectors(Path("x.h5")), vectors(Path("train-vectors.h5"))[5:1:-1], atol=1e-4)


@pytest.mark.parametrize("form", ["x.ark", "x.scp", "text.ark", "plain.h5"])
def test_vectors_of_other_tools_give_the_same_scores(inside, form):
    here("export", "train-vectors.h5", "--output", "x.ark")
    tree = archive.read(Path("train-vectors.h5"))[1]
    lines = (
        f"{key}  [ {' '.join(map(repr, row))} ]\n"
        for key, row in zip(tree["utterances"], tree["vectors"].tolist(), strict=True)
    )
    Path("text.ark").write_text("".join(lines))
    with h5py.File("plain.h5", "w") as file:
        file.update(utterances=list(tree["utterances"][::-1]), vectors=tree["vectors"][::-1].astype(float))
    here("train-backend", "--backend", "plda", form, "train.csv", "b.h5")
    here("score", "b.h5", "test-vectors.h5", "s.h5")
    assert_array_equal(archive.read(Path("s.h5"))[1]["scores"], archive.read(Path("scores.h5"))[1]["scores"])


@needs_kaldi
def test_kaldi_gives_our_likelihoods_from_an_exported_ubm_and_we_read_its_tables(inside):
    here("export", "ubm.h5", "--output", "final.dubm")
    here("export", "test.h5", "--output", "x.ark")
    subprocess.run(["gmm-global-get-frame-likes", "final.dubm", "ark:x.ark", "ark,t:likes"], check=True)
    theirs = [float(word) for line in Path("likes").read_text().splitlines() for word in line.split()[2:-1]]
    frames, ubm = Rows.of(Path("test.h5"), None).table("frames"), archive.read(Path("ubm.h5"))[1]["ubm"]
    assert Aligner(Gmm(**ubm | {"prune": 0})).moments(frames, 1)[1] == pytest.approx(sum(theirs), rel=1e-4)
    for spec, path in (("ark,scp:k.ark,k.scp", "k.scp"), ("ark,t:t.ark", "t.ark")):
        subprocess.run(["copy-feats", "ark:x.ark", spec], check=True)
        assert_allclose(Rows.of(Path(path), None).table("frames"), frames, rtol=1e-5, atol=1e-6)


def test_a_logged_command_line_makes_the_archive_that_the_recipe_made(study, tmp_path):
    study.run(work := tmp_path / "a work", "ef-gb,light,ivector-gb")
    before = archives(work)
    for command in [name for name in STAGES if name != "train-general"]:
        lines = (work / "log" / f"{command}.jobs").read_text().splitlines()
        for words in map(shlex.split, {lines[0], lines[len(lines) // 2], lines[-1]}):
            os.remove(words[-1])
            here(*words[words.index(command) :])
    os.remove(shlex.split(lines[0])[-1])
    emofactor("-c", lines[0], command=["bash"])
    assert archives(work) == before


def test_a_sum_that_the_threads_share_gives_the_same_subspace(inside, monkeypatch):
    monkeypatch.setattr("emofactor.stages.subspace_em.SHARED_SUM_BYTES", 0)
    monkeypatch.setattr("emofactor.models.sums.SLICE_VALUES", 1)
    monkeypatch.setattr("emofactor.store.rows.BATCH_ROWS", 7)
    for threads in (1, 3):
        here("train-tv", "--rank", 10, "--nj", threads, "ubm.h5", "stats.h5", f"{threads}.h5")
    usual, one, three = (archive.read(Path(name))[1]["total_variability"] for name in ("tv.h5", "1.h5", "3.h5"))
    assert_array_equal(one, three)
    assert_allclose(np.abs(one), np.abs(usual), atol=1e-3)  # an axis has either sign


def test_a_ubm_of_every_nth_recording_is_nearly_as_good(inside):
    """With a shared variance. Two narrow Gaussians may settle in another optimum."""
    options = ["--mixtures", 2, "--iterations", 9, "--variance-floor", 1.6]

    def likelihood(most):
        here("train-ubm", *options, "--most-frames-per-gaussian", most, "train.h5", "u.h5")
        return Aligner(Gmm(**archive.read(Path("u.h5"))[1]["ubm"])).moments(frames, 1)[1] / len(frames)

    frames = Rows.of(Path("train.h5"), None).table("frames")
    assert 0 < likelihood(0) - likelihood(len(frames) // 10) < 1


def test_every_unusable_recording_is_named_and_no_features_are_written(inside, study):
    for name in ("empty.wav", "text.wav"):
        Path(name).write_text("" if "empty" in name else "no audio")
    write_table(Path("bad.csv"), [["empty.wav", "a", "sad"], *study.rows, ["text.wav", "z", "sad"]])
    with pytest.raises(UserError, match=r"(?s)2 recording.*empty\.wav.*text\.wav"):
        here("extract-features", "--nj", 1, "bad.csv", "bad.h5")
    assert not Path("bad.h5").exists()
