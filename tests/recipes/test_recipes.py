"""The recipes on faithful copies of the corpora's layouts, filled with stand-in audio."""

import csv
import errno
import itertools
import re
import shutil
import statistics
import sys

import pytest
import soundfile
from sklearn.metrics import balanced_accuracy_score

from emofactor import UserError
from emofactor.corpora import iemocap, ravdess
from emofactor.data.selection import Selection
from emofactor.features.smile import Smile
from emofactor.stages.units import units_of
from helpers import EMOTIONS, ROOT, SMALL, archives, emofactor, needs, plan_of, results, say, write_config, write_table

TAKES = itertools.count()
DIALOG = ["neu", "neu", "xxx", "ang", "fru", "ang", "exc", "hap", "sad", "sad"]
SOUNDS = {
    "ang": "angry",
    "exc": "happy",
    "hap": "happy",
    "joy": "happy",
    "sad": "sad",
    "anger": "angry",
    "happy": "happy",
}


def stand_in(path, speaker, sound):
    say(path, speaker, sound if sound in EMOTIONS else SOUNDS.get(sound, "neutral"), next(TAKES), syllables=3)


def write_iemocap(root):
    for session, dialog in itertools.product((1, 2), ("F_impro05a", "M_script01_1b")):
        folder, name, lines = root / "IEMOCAP_full_release" / f"Session{session}", f"Ses0{session}{dialog}", []
        for sex, (turn, emotion) in itertools.product("FM", enumerate(DIALOG)):
            key = f"{name}_{sex}{9 - turn:03}"  # the numbers run against time
            stand_in(folder / "sentences/wav" / name / f"{key}.wav", 10 * session + (sex == "M"), emotion)
            lines.append(
                f"[{turn * 4:.4f} - {turn * 4 + 2.5:.4f}]\t{key}\t{emotion}\t[2.5000, 2.0000,"
                " 3.5000]\nC-E2:\tNeutral;\t()\n"
            )
        (labels := folder / "dialog/EmoEvaluation" / "Categorical").mkdir(parents=True, exist_ok=True)
        (labels.parent / f"{name}.txt").write_text(
            "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n" + "\n".join(lines[::-1])
        )
        (labels.parent / f"._{name}.txt").write_bytes(b"\x00\x05\x16\x07\xff")
        (labels / f"{name}_e2_cat.txt").write_text(f"[1.0 - 2.0]\t{name}_F999\tang\t[1, 1, 1]\n")


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    root = tmp_path_factory.mktemp("corpora")
    write_iemocap(root / "iemocap")
    for s, take in itertools.product(range(3), range(3)):
        for letter, emotion in zip("WFNT", EMOTIONS, strict=True):
            stand_in(root / f"emodb/wav/0{s}a0{take}{letter}a.wav", s, emotion)
        for code in ("ang", "joy", "neu", "sad"):
            stand_in(root / f"jtes_v1.1/wav/f0{s}/{code}/f0{s}_{code}_0{take}.wav", 30 + s, code)
        for word in ("anger", "disgust", "fear", "happy", "sad", "surprise"):
            stand_in(root / f"jvnv_v1/F{s}/{word}/regular/F{s}_{word}_regular_0{take}.wav", 40 + s, word)
    for s, statement, repeat in itertools.product(range(1, 4), (1, 2), (1, 2)):
        for code, emotion in zip(("05-02", "03-02", "01-01", "04-02"), EMOTIONS, strict=True):
            stand_in(root / f"ravdess/Actor_0{s}/03-01-{code}-0{statement}-0{repeat}-0{s}.wav", 20 + s, emotion)
    for s, take in itertools.product(range(1, 4), (1, 3)):
        for code in ("ANG", "DIS", "FEA", "HAP", "NEU", "SAD"):
            name = f"100{s}_{'DFA' if take == 1 else 'IEO'}_{code}_XX.wav"
            stand_in(root / "CREMA-D/AudioWAV" / name, 80 + s, code.lower())
        for code, emotion in enumerate(("happy", "sad", "angry", "surprised", "neutral"), 1):
            stand_in(root / f"BanglaSER/Actor 0{s}/03-01-0{code}-01-0{take}-01-0{s}.wav", 90 + s, emotion)
    for n, language in enumerate(("de", "en", "ja")):
        lines = ["client_id\tpath\tsentence"]
        for clip in range(5):
            stand_in(root / f"commonvoice/{language}/clips/{language}{clip}.mp3", 60 + 5 * n + clip, EMOTIONS[n])
            lines.append(f'{language}{clip}\t{language}{clip}.mp3\t"An unclosed quote')
        (root / "commonvoice" / language / "validated.tsv").write_text("\n".join(lines))
    return root


@pytest.fixture
def run(study, corpora, tmp_path):
    def go(
        recipe,
        systems="",
        at_hand=("emodb", "ravdess", "iemocap", "jtes_v1.1", "jvnv_v1", "commonvoice"),
        changes=None,
        **options,
    ):
        (found := tmp_path / "found").mkdir()
        for name in at_hand:
            (found / name).symlink_to(corpora / name)
        changes = {"corpus_folders": [str(found)], "augmentation": []} | (changes or {})
        plan = study.run(tmp_path / "work", systems, recipe, changes, report=True, **{"corpus": []} | options)
        return plan, results(tmp_path / "work"), (tmp_path / "work/RESULTS.md").read_text(encoding="utf-8")

    return go


SCRIPTS = {
    "emodb": "emodb7",
    "ravdess": "ravdess4",
    "cremad": "cremad6",
    "banglaser": "banglaser5",
    "iemocap": "iemocap4-impro",
    "japanese": "jtes4",
    "crosslingual": "emodb4-to-ravdess4",
    "multilingual": "lid-commonvoice",
}


def test_every_script_is_started_by_some_test():
    others = {"general", "custom", "demo", "background", "ivectors", "calls"}
    assert {path.parent.name for path in ROOT.glob("recipes/*/run.sh")} == {*SCRIPTS, *others}


@pytest.mark.parametrize("recipe", SCRIPTS)
def test_run_sh_through_the_shell(corpora, tmp_path, recipe):
    changes = {
        "corpus_folders": [str(corpora)],
        "augmentation": [],
        "systems": {"mine": {"like": "ivector-gb", "vectors": ["functionals"]}},
    }
    options = [
        "--config",
        write_config(tmp_path / "c.yaml", SMALL, changes),
        "--systems",
        "mine",
        "--tasks",
        SCRIPTS[recipe],
    ]
    emofactor(
        *options, command=[ROOT / f"recipes/{recipe}/run.sh"], cwd=tmp_path, env={"EMOFACTOR_PYTHON": sys.executable}
    )
    assert list(results(tmp_path / "work" / recipe)) == [(SCRIPTS[recipe], "mine", "none")]


@pytest.mark.parametrize(("recipe", "folder", "classes"), [("cremad", "CREMA-D", 6), ("banglaser", "BanglaSER", 5)])
def test_the_robust_systems_are_planned_on_unseen_speakers(study, corpora, tmp_path, recipe, folder, classes):
    options = {"corpus": [str(corpora / folder)], "background": [str(study.background)]}
    rows = plan_of(recipe, tmp_path, study.config, **options).rows
    assert {(row.task.name, row.system, len(set(row.task.folds[0].test.column("emotion")))) for row in rows} == {
        (f"{recipe}{count}", system, count) for count in (classes, 4) for system in ("ef-gb", "light")
    }
    assert not any(fold.shares_speakers() for row in rows for fold in row.task.folds)


def test_the_neutral_class_of_a_users_corpus_does_not_rename_that_of_a_published_one(study, corpora, tmp_path):
    options = {"corpus": [str(corpora / "emodb")], "tasks": ["emodb7"]}
    study.run(tmp_path / "plain", "ef-elm", "emodb", **options)
    study.run(tmp_path / "ruhig", "ef-elm", "emodb", {"labels": {"neutral": "ruhig"}}, **options)
    assert archives(tmp_path / "ruhig", "emotion-space") == archives(tmp_path / "plain", "emotion-space")


def test_iemocap_speakers_order_and_units(corpora):
    turns = Selection(iemocap.read(corpora / "iemocap").utterances)
    assert len(turns) == 64
    assert {u.speaker for u in turns if u.id.startswith("Ses01F_impro05a_M")} == {"Ses01M"}
    ids = turns.column("id")

    def unit(kind, turn):
        return [ids[row][-9:] for row in units_of(turns, kind)[ids.index(turn)]]

    assert unit("oracle", "Ses01F_impro05a_F006") == ["o05a_F006", "o05a_F004"]  # across a turn of another class
    assert unit("oracle", "Ses01F_impro05a_F003") == ["o05a_F003", "o05a_F002"]  # excitement is happiness
    assert unit("context", "Ses01F_impro05a_F000") == ["o05a_F002", "o05a_F001", "o05a_F000", "1_1b_F009", "1_1b_F008"]


def test_an_oracle_unit_ends_with_its_dialogue(corpora):
    sad = Selection(u for u in iemocap.read(corpora / "iemocap").utterances if u.emotion == "sad")
    assert {len(unit) for unit in units_of(sad, "oracle")} == {2}  # of a speaker's four, in two dialogues
    assert {len(unit) for unit in units_of(sad, "context")} == {3, 4}


def test_iemocap_recipe_does_without_emodb_for_one_reason(study, corpora, tmp_path, monkeypatch):
    def offline(*arguments):
        asked.append(arguments)
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    asked = []
    monkeypatch.setattr("emofactor.corpora.download.download", offline)
    options = {"corpus": [str(corpora / "iemocap")], "systems": ["ef-gb"], "background": [str(study.background)]}
    plan = plan_of("iemocap", tmp_path, study.config, **options)
    assert len(asked) == 1
    assert {row.task.name for row in plan.rows} >= {"iemocap4", "iemocap4-oracle"}
    (reason,) = {plan.absent[task, ""] for task in ("emodb4", "iemocap4-to-emodb4", "emodb4-to-iemocap4")}
    assert reason.startswith("EMO-DB is not at hand")


def test_ravdess_counts_each_recording_once(corpora, tmp_path):
    shutil.copytree(corpora / "ravdess", tmp_path, dirs_exist_ok=True)
    shutil.copytree(corpora / "ravdess", tmp_path / "audio_speech_actors_01-24")
    for name in ("03-02-05-02-01-01-01", "01-01-05-02-01-01-01"):  # a song, and a video's soundtrack
        stand_in(tmp_path / f"{name}.wav", 1, "angry")
    assert sorted(u.path for u in ravdess.read(tmp_path).utterances) == sorted(map(str, tmp_path.glob("Actor_*/*.wav")))


@needs("torch", "opensmile")
def test_iemocap_recipe_with_every_default_system(run):
    plan, rows, text = run("iemocap")
    ratings = {u.dimensions for u in plan.corpora["iemocap"].utterances}
    assert ratings == {(("valence", 2.5), ("arousal", 2.0), ("dominance", 3.5))}
    assert "## iemocap4-dimensions" in text
    assert len({system for _, system, _ in rows}) == 20
    assert [
        rows[f"iemocap4{suffix}", "ef-gb", "pooled"]["n"]
        for suffix in ("", "-oracle", "-context", "-impro", "-script-oracle")
    ] == [64, 64, 64, 32, 32]
    assert rows["iemocap4-oracle", "ef-gb", "pooled"]["uses_test_labels"]
    assert rows["iemocap4-context", "ef-gb", "pooled"]["paper"] == 61.5
    for task, within, figure in (("iemocap4-to-emodb4", "emodb4", 81.4), ("emodb4-to-iemocap4", "iemocap4", 48.4)):
        across = rows[task, "ef-gb", "pooled"]
        loss = 100 * (1 - across["accuracy"] / rows[within, "ef-gb", "pooled"]["accuracy"])
        assert (across["paper"], across["relative_loss"]) == (figure, pytest.approx(loss))
    assert "relative loss" in text
    assert "First paper, Table 3" in text
    assert "not the published IEMOCAP" in text


def test_japanese_recipe_with_and_without_a_neutral_class(run):
    plan, rows, text = run("japanese", "ef-gb,ivector-crf")
    assert {task: row["n"] for (task, *_), row in rows.items()} == {
        "jtes4": 36,
        "jtes4-split": 60,
        "jvnv6": 54,
        "jvnv6-split": 90,
    }
    assert ("jvnv6", "ef-gb", "enrolled") not in rows
    assert not any(row["paper"] for row in rows.values())
    assert "88.8 †" in text
    assert list(plan.models) == ["ef-gb", "ivector-crf"]


def test_a_japanese_set_of_ones_own_gets_the_28_20_split(run, tmp_path):
    rows = [
        [say(tmp_path / f"{s}{e}{t}.wav", s, e, t, 2), s, e]
        for s in (1, 2)
        for e in ("sad", "neutral")
        for t in range(51)
    ]
    plan, _, _ = run(
        "japanese", "ivector-gb", corpus=[str(write_table(tmp_path / "own.csv", rows))], tasks=["japanese4-split"]
    )
    assert [(len(fold.train), len(fold.test)) for fold in plan.rows[0].task.folds] == [(4 * 28, 4 * 20)] * 5


def test_crosslingual_runs_every_ordered_pair_and_leaves_each_corpus_out(run, study, tmp_path):
    german = shutil.copytree(study.background, tmp_path / "german", ignore=shutil.ignore_patterns("50"))
    backgrounds = [str(study.background), f"emodb={german}"]
    plan, rows, text = run("crosslingual", "ef-gb", ("emodb", "ravdess", "jvnv_v1"), background=backgrounds)
    pairs = {f"{a}-to-{b}" for a, b in itertools.permutations(("emodb4", "ravdess4", "jvnv3"), 2)}
    assert {task for task, *_ in rows if "-to-" in task and "+" not in task} == pairs
    assert "ravdess4+jvnv3-to-emodb4" in {row.task.name for row in plan.rows}
    across, within = (rows[task, "ef-gb", "pooled"] for task in ("ravdess4-to-emodb4", "emodb4"))
    assert across["relative_loss"] == pytest.approx(100 * (1 - across["accuracy"] / within["accuracy"]))
    assert "german" in across["trained_on"]
    assert "german" not in rows["emodb4-to-ravdess4", "ef-gb", "pooled"]["trained_on"]
    assert re.search(r"Not run: .*iemocap4-to-emodb4 \(paper: 81.4\)", text)
    assert "Request IEMOCAP" in text


@pytest.mark.parametrize(
    ("at_hand", "given", "english"),
    [(["iemocap", "CREMA-D"], "", "iemocap"), (["CREMA-D"], "", "cremad"), (["CREMA-D"], "ravdess", "ravdess")],
)
def test_crosslingual_takes_one_english_corpus_and_says_which(run, corpora, at_hand, given, english):
    named = [f"{given}={corpora / given}"] if given else []
    _, rows, text = run("crosslingual", "ef-jfa", ["emodb", "ravdess", *at_hand], corpus=named)
    assert {task for task, *_ in rows if "-to-" in task} == {f"{english}4-to-emodb4", f"emodb4-to-{english}4"}
    assert f"english is {english}" in text.lower().replace("-", "")


def test_multilingual_trains_on_all_languages_and_tests_on_each(run, tmp_path):
    plan, rows, text = run(
        "multilingual", "ivector-crf,twolevel-crf,universal-crf", ("emodb", "ravdess", "commonvoice")
    )
    assert set(rows["lid-commonvoice", "ivector-crf", "none"]["recall"]) == {"de", "en", "ja"}
    assert rows["emodb4-split", "twolevel-crf", "none"]["paper"] == 95.0
    universal = rows["ravdess4-split", "universal-crf", "none"]
    with (tmp_path / "work" / universal["predictions"]).open() as file:
        lines = list(csv.DictReader(file))
    splits = [[(n["reference"], n["predicted"]) for n in lines if n["fold"] == f"split{k}"] for k in range(1, 6)]
    recalls = [100 * balanced_accuracy_score(*zip(*split, strict=True)) for split in splits]
    assert universal["spread"] == pytest.approx(statistics.stdev(recalls))
    for row in (row for row in plan.rows if row.system == "twolevel-crf"):
        assert all(set(fold.training.utterances.column("language")) == {"de", "en"} for fold in row.folds)
    assert all(f"Second paper, Table {number}" in text for number in (2, 3, 6, 7))
    assert (tmp_path / "work/figures/second-figure-3.svg").exists()


def test_more_splits_and_how_often_one_reaches_the_paper(run, tmp_path):
    changes = {"tasks": {"emodb4-split": {"repeats": 11}}, "systems": {"ivector-plda": {"vectors": ["functionals"]}}}
    _, rows, text = run("emodb", "ivector-plda", changes=changes, tasks=["emodb4-split"])
    (row,) = rows.values()
    with (tmp_path / "work" / row["predictions"]).open() as file:
        lines = list(csv.DictReader(file))
    splits = [[(n["reference"], n["predicted"]) for n in lines if n["fold"] == f"split{k}"] for k in range(1, 12)]
    recalls = [100 * balanced_accuracy_score(*zip(*split, strict=True)) for split in splits]
    assert row["uar_by_split"] == pytest.approx(recalls)
    reached = sum(recall >= 91.7 for recall in recalls)
    assert (row["reaches_paper"]["splits"], row["reaches_paper"]["reached"]) == (11, reached)
    assert re.search(rf"91.7 +\| {reached} of 11", text)
    assert "not the published" in text
    assert not any("not the published" in path.read_text() for path in tmp_path.glob("work/tables/*.tex"))


def test_a_missing_extra_is_named_below_the_table_by_default_and_an_error_by_name(run, study, tmp_path, monkeypatch):
    monkeypatch.setattr(Smile, "needs", ("no_such_module",))
    _, _, text = run("emodb", tasks=["emodb7"])
    assert re.search(r"Not run: smile-elm200: .*needs the smile extra", text)
    with pytest.raises(UserError, match="smile-svm needs the smile extra"):
        study.run(tmp_path / "named", "smile-svm")


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("iemocap", {}, "Request IEMOCAP"),
        ("crosslingual", {"at_hand": ["emodb"]}, "needs two corpora"),
        ("emodb", {"systems": "twolevel-crf"}, "two or more languages"),
        ("emodb", {"tasks": ["emdb7"]}, "did you mean 'emodb7'"),
        ("emodb", {"tasks": ["ravdess8"]}, "cannot run"),
    ],
)
def test_what_cannot_run_is_an_error(run, recipe, options, message):
    with pytest.raises(UserError, match=message):
        run(recipe, **{"at_hand": ["emodb"]} | options)


def test_all_unusable_files_of_a_published_corpus_are_listed(run, corpora, tmp_path):
    damaged = sorted(shutil.copytree(corpora / "emodb/wav", tmp_path / "damaged").iterdir())
    damaged[0].write_bytes(b"")
    damaged[1].write_bytes(b"not audio")
    soundfile.write(damaged[2], [0.1, 0.2], 16000)
    with pytest.raises(
        UserError,
        match=rf"(?s){damaged[0].name}: .*empty.*{damaged[1].name}: .*not audio.*{damaged[2].name}: .*too short",
    ):
        run("emodb", corpus=[str(tmp_path / "damaged")])


@pytest.mark.parametrize("recipe", ["crosslingual", "multilingual"])
def test_the_script_prepares_every_corpus_that_is_added_by_name(recipe, study, corpora, tmp_path):
    for speaker, (code, emotion) in itertools.product((1001, 1002), {"ANG": "angry", "SAD": "sad"}.items()):
        stand_in(tmp_path / f"crema/{speaker}_DFA_{code}_XX.wav", speaker % 100 + 70, emotion)
    given = {"emodb": corpora / "emodb", "cremad": tmp_path / "crema", "banglaser": study.table}
    options = [f"--corpus={name}={path}" for name, path in given.items()]
    options += ["--systems=ivector-crf", "--tasks=emodb4", f"--config={study.config}", "--stop-stage=0"]
    emofactor("run", recipe, *options, "--work", tmp_path / "work")
    assert {path.parent.name for path in tmp_path.glob("work/data/*/wav.scp")} == set(given)
