import json
from pathlib import Path

import pytest

from emofactor import UserError
from emofactor.recipe.experiment import Options, configure
from emofactor.system import settings


def load(tmp_path, text):
    (tmp_path / "my.yaml").write_bytes(text.encode())
    return settings.load(tmp_path / "my.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "backends:\n  ridge:\n    penalty: 0.5\n",
        "\ufeff# Mine\r\n\r\nBackends :\r\n\tRIDGE:\r\n\t\tPenalty:  0,5  \r\n",
        "---\nbackends: {ridge: {penalty: '5e-1'}}",
    ],
)
def test_forms_of_one_file(tmp_path, text):
    expected = settings.load().model_dump()
    expected["backends"]["ridge"]["penalty"] = 0.5
    assert load(tmp_path, text).model_dump() == expected


def test_labels_stay_text(tmp_path):
    labels = load(tmp_path, "labels:\n  neutral: 01\n  mapping: {03: No, NULL: 1.50}").labels.model_dump()
    assert (labels["neutral"], labels["mapping"]) == ("01", {"03": "no", "null": "1.50"})


def test_a_change_reaches_the_users_entries_that_are_like_it_and_no_others(tmp_path):
    systems = load(tmp_path, "systems:\n  light: {select: 9}\n  mine: {like: light, backend: svm}").model_dump()[
        "systems"
    ]
    assert systems["mine"] == systems["light"] | {"backend": "svm"}
    assert (systems["mine"]["select"], systems["encoder"]["select"]) == (9, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("background: {ubm: {mixturs: 8}}", "did you mean 'background.ubm.mixtures'"),
        ("systems: {ligth: {select: 3}}", "did you mean 'systems.light'"),
        ("systems: {light: {backend: rigde}}", "did you mean 'ridge'"),
        ("background: {ubm: {mixtures: 100000}}", "'background.ubm.mixtures'.* 4096"),
        ("background:\n  ubm:\n    mixtures: 1,000", "whole number"),
        ("augmentation: []\nAugmentation: []", "line 2: 'augmentation' is set twice"),
        ("systems: {../x: {like: light}}", "only letters"),
        ("features: {sdc67: {cepstra: 50}}", "'features.sdc67'.*cepstra < filters"),
        ("backends: {mine: {type: forest}}", "no type 'forest'"),
        ("backends: {svm: {cost: high}}", "'backends.svm.cost': it should be a number"),
        ("columns: {pth: clip}", "did you mean 'path'"),
        ("labels: [", "not valid YAML"),
        ("a: &a [*a]", "nested too deeply|not valid YAML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


def test_the_settings_that_a_recipe_writes_for_its_jobs_read_back_the_same(tmp_path):
    text = "backends: {Mine: {like: svm, cost: 1e-5}}\nsystems: {own: {like: light, backend: mine, augment: []}}"
    config = load(tmp_path, text)
    assert load(tmp_path, json.dumps(settings.as_file(config))) == config


def test_a_corpus_that_is_like_another_has_only_its_own_classes():
    assert sum(settings.load().corpora["banglaser"].recordings.values()) == 1467


def assigned(*assignments, config=None, folder=Path("/here")):
    return settings.with_assignments(config or settings.load(), assignments, folder)


def test_set_gives_what_the_same_file_gives(tmp_path):
    text = """
    background: {ubm: {mixtures: 8}, eigenvoices: {rank: 5}}
    augmentation: []
    labels: {mapping: {"1.5": sad, wut: angry}}
    systems: {mine: {like: light, vectors: [functionals, smile], backend: svm}}
    """
    assert load(tmp_path, text) == assigned(
        "background.eigenvoices.rank=9",
        "Background.UBM.mixtures = 8",
        "background.eigenvoices={rank: 5}",
        "augmentation=",
        "labels.mapping.1.5=sad",
        "labels.mapping.wut=angry",
        "systems.mine.backend=svm",
        "systems.mine.like=light",
        "systems.mine.vectors=functionals,smile",
    )


def test_set_comes_after_the_file_and_each_keeps_its_own_folder(tmp_path):
    config = load(tmp_path, "features: {embeddings: {path: a.h5}}\nbackends: {svm: {cost: 3}, crf: {cost: 4}}")
    config = assigned("backends.svm.cost=5", "features.own={like: embeddings, path: b.h5}", config=config)
    assert (config.backends["svm"].cost, config.backends["crf"].cost) == (5, 4)
    assert (config.features["embeddings"].path, config.features["own"].path) == (str(tmp_path / "a.h5"), "/here/b.h5")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("background.ubm.mixturs=8", "--set: .* did you mean 'background.ubm.mixtures'"),
        ("eigenvoices.rank=5", "did you mean 'background.eigenvoices.rank'"),
        ("rank=5", "'background.eigenvoices.rank' or 'representations.ivector.total_variability.rank'"),
        ("background.ubm=8", "'background.ubm' must hold settings"),
        ("background.ubm.mixtures=", "should be a number"),
        ("background.ubm.mixtures.more=8", "'background.ubm.mixtures'"),
        ("background.ubm.mixtures", "takes KEY=VALUE"),
        ("augmentation=[phone", "not valid YAML"),
    ],
)
def test_mistakes_in_set_are_named(assignment, message):
    with pytest.raises(UserError, match=message):
        assigned(assignment)


def test_the_switches_of_the_first_papers_claims_can_be_set(tmp_path):
    changed = settings.with_assignments(settings.load(), ["features.sdc67.uncut=true"], tmp_path)
    assert changed.features["sdc67"].takes_pauses() and not settings.load().features["sdc67"].takes_pauses()


@pytest.mark.parametrize(("recipe", "floor"), [("emodb", 1.6), ("multilingual", 1.0), ("ivectors", 0.001)])
def test_a_recipe_has_defaults_of_its_own_and_the_user_has_the_last_word(recipe, floor, tmp_path):
    corpus = [str(tmp_path)] if recipe == "ivectors" else []
    plain = configure(recipe, Options(corpus=corpus), None)
    assert plain.config.representations["ivector"].ubm.variance_floor == floor and not plain.changes
    changed = configure(
        recipe, Options(corpus=corpus, assignments=["representations.ivector.ubm.variance_floor=2"]), None
    )
    assert [(change.value, change.default) for change in changed.changes] == [(2, floor)]
