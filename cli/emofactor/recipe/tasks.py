"""From a task's name to its folds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product

from emofactor.data.copies import without_speed
from emofactor.data.neutral import NEUTRAL
from emofactor.data.selection import Selection
from emofactor.data.utterance import CLEAN, CONDITIONS, DIMENSIONS
from emofactor.recipe import folds as folding
from emofactor.recipe.corpora import Corpus
from emofactor.recipe.experiment import TEST, Experiment
from emofactor.recipe.folds import Fold
from emofactor.system.settings import require
from emofactor.util.errors import UserError, raise_all, unknown

SUFFIXES = {
    "condition": CONDITIONS,
    "unit": ("oracle", "context"),
    "subset": ("impro", "script"),
    "target": (DIMENSIONS,),
    "batches": ("single",),
}
SHARED_EMOTION_TASKS = {"jvnv": "jvnv3"}  # for any other corpus it is <name>4
OWN_TASKS = "japanese"  # the tasks of a corpus that has none are like this one's
LID_TASKS = ("lid", "lid-unseen", "lid-commonvoice")
LID_TRAIN = 160
LID_TEST = 80


class NotAtHandError(UserError):
    """The task's corpus is missing, or lacks its kind of label."""


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    folds: list[Fold]
    protocol: str
    corpora: list[str]  # the one tested on is last
    target: str = "emotion"
    condition: str = CLEAN
    unit: str = ""
    repeats: bool = False  # its folds are repeated draws, not parts of one whole
    shared_speakers: bool = False
    joint: str = ""  # twolevel or universal, where training adds the other languages
    one_emotion: bool = False  # each fold is tested in batches, in which a speaker has one emotion

    @property
    def folder(self) -> str:
        """Tasks that differ only in their batches share their trained models."""
        return self.name.removesuffix("-single") if self.one_emotion else self.name

    @property
    def dimensions(self) -> list[str]:
        """Those that are tested, and that every fold can learn."""
        tested = {name for fold in self.folds for name in fold.test.ratings}
        return sorted(tested.intersection(*(fold.train.ratings for fold in self.folds)))


def merged(selections: Iterable[Selection]) -> Selection:
    return Selection(chain.from_iterable(selections))


class Tasks:
    def __init__(self, experiment: Experiment, corpora: dict[str, Corpus]) -> None:
        self.experiment = experiment
        self.corpora = corpora
        self.definitions = dict(experiment.config.tasks)
        self.build = cache(self._build)
        self.everything = cache(self._everything)
        self._joint = cache(self._joint_folds)
        emotional = [name for name, corpus in corpora.items() if corpus.labelled and name != TEST]
        for name, suffix in product(emotional, ("4", "4-split")):
            like = self.definitions[OWN_TASKS + suffix]
            self.definitions.setdefault(name + suffix, like.model_copy(update={"corpus": name}))
        self.at_hand = [name for name in emotional if not corpora[name].missing]
        self.each = {name: SHARED_EMOTION_TASKS.get(name, f"{name}4") for name in emotional}
        recipe = experiment.recipe
        if len(set(self.at_hand) - {recipe.companion}) < recipe.least:
            raise_all(
                f"the {experiment.name} recipe needs {'two corpora' if recipe.least > 1 else 'its corpus'}",
                filter(None, (corpora[name].missing for name in emotional if name != recipe.companion)),
            )
        languages = {u.language for name in self.at_hand for u in corpora[name].utterances} - {""}
        if recipe.joins_languages and len(languages) < 2:
            raise UserError(
                f"the {experiment.name} recipe needs corpora of two languages;"
                " a corpus of your own needs a language column"
            )

    def listed(self) -> dict[str, list[str]]:
        """The recipe's tasks, at hand or not, with their default systems."""
        tasks = {}
        for pattern, systems in self.experiment.recipe.tasks.items():
            for corpus, each in self.each.items() if "<each>" in pattern else [("", "")]:
                for source in self._sources(pattern, corpus):
                    tasks[re.sub("<other>|<rest>", source, pattern).replace("<each>", each)] = list(systems)
        return tasks

    def _sources(self, pattern: str, corpus: str) -> list[str]:
        """What may stand for `<other>` or `<rest>` in the name of a task that tests this corpus."""
        if "<other>" in pattern:
            return [task for other, task in self.each.items() if other != corpus]
        if "<rest>" in pattern:
            rest = [self.each[other] for other in self.at_hand if other != corpus]
            return ["+".join(rest)] if len(rest) > 1 else []
        return [""]

    def _everything(self) -> tuple[Selection, list[str]]:
        """What the saved models learn from, and from which corpora. Rows that a user marked `test` stay out."""
        names = list(self.experiment.recipe.models)
        if names == ["<each>"]:
            names = [self.each[name] for name in self.at_hand]
        else:
            require("task in the recipe's models:", names, self.definitions)
            names = [name for name in names if self.definitions[name].corpus in self.at_hand][:1]
        utterances = merged(map(self._utterances, names)).where(lambda u: u.split != "test")
        return utterances, [self.definitions[name].corpus for name in names]

    def _build(self, name: str, joint: str = "") -> Task:
        """`joint` is 'twolevel' or 'universal' where the training sets of all languages are joined."""
        base, variant = _without_suffixes(name)
        if base in LID_TASKS:
            task = self._language_task(base)
        elif "-to-" in base:
            task = self._across(*base.split("-to-", 1))
        elif joint:
            task = self._with_other_languages(base, joint == "universal")
        else:
            task = self._within(base, variant.get("subset", ""))
        if variant.keys() & {"unit", "subset"} and (
            task.repeats or len(task.corpora) > 1 or not all(task.folds[0].test.column("order"))
        ):
            raise UserError(f"the task {name}: only iemocap4 has dialogues, and improvised and scripted parts")
        if "target" in variant:
            task = replace(task, target=variant["target"])
        if task.target == DIMENSIONS and not task.dimensions:
            raise NotAtHandError("No dimension, such as arousal or valence, is rated in both its training and its test")
        if task.target == "emotion" and task.folds[0].test and not any(task.folds[0].test.column("emotion")):
            raise NotAtHandError(f"Its corpus has ratings and no emotions; the task for those is {name}-{DIMENSIONS}")
        if "batches" in variant:
            task = _with_one_emotion_a_speaker(name, task)
        for fold in task.folds:
            _check(name, fold, task.target)
        return replace(
            task, name=name, joint=joint, condition=variant.get("condition", CLEAN), unit=variant.get("unit", "")
        )

    def _corpus(self, name: str) -> Corpus:
        if name not in self.corpora:
            hint = "--test" if name == TEST else "a recipe that reads it"
            raise NotAtHandError(f"The corpus '{name}' is not part of this run; it needs {hint}")
        if self.corpora[name].missing:
            raise NotAtHandError(self.corpora[name].missing)
        return self.corpora[name]

    def _utterances(self, base: str, subset: str = "") -> Selection:
        if base not in self.definitions:
            raise unknown("task", base, [*self.definitions, *LID_TASKS])
        entry = self.definitions[base]
        neutral = self._corpus(entry.corpus).neutral or NEUTRAL
        emotions = [neutral if name == NEUTRAL else name for name in entry.emotions]
        subset = subset or entry.subset
        chosen = self._corpus(entry.corpus).utterances.where(
            lambda u: (not emotions or u.emotion in emotions) and subset in ("", u.subset)
        )
        if entry.corpus not in self.each or self.each[entry.corpus] != base.removesuffix("-split"):
            corpus = self.corpora[entry.corpus]
            if corpus.own:
                require("label in the settings:", emotions, set(corpus.utterances.column("emotion")))
        if not chosen:
            raise UserError(
                f"the task {base} finds no recordings of {', '.join(emotions) or 'any emotion'} {subset};"
                " map your labels to these"
            )
        return chosen

    def _within(self, base: str, subset: str = "", **sizes: int) -> Task:
        utterances = self._utterances(base, subset)
        entry = self.definitions[base].model_copy(update=sizes)
        if entry.train:
            folds, protocol = folding.shared_speaker_splits(
                utterances, entry.train, entry.test, entry.per_speaker, entry.repeats, self.experiment.seed
            )
        elif any(utterances.column("split")):
            folds, protocol = folding.own_split(utterances)
        else:
            folds, protocol = folding.by_speaker(utterances, entry.speakers_per_fold)
        left_out = len(self.corpora[entry.corpus].utterances) - len(utterances)
        if left_out:
            protocol += f"; {left_out} recordings of other classes or parts are outside this task"
        shared = any(fold.shares_speakers() for fold in folds)
        return Task(base, folds, protocol, [entry.corpus], repeats=bool(entry.train), shared_speakers=shared)

    def _across(self, sources: str, target: str) -> Task:
        train = merged(map(self._utterances, sources.split("+")))
        test = self._utterances(target).originals()
        corpora = [self.definitions[name].corpus for name in [*sources.split("+"), target]]
        if len(set(corpora)) < len(corpora):
            raise UserError(f"the task {sources}-to-{target} names one corpus twice")
        taught = set(train.column("emotion"))
        asked = set(test.column("emotion"))
        protocol = "trained on all of one side, tested on all of the other"
        shared: set[str] = set()
        if corpora[-1] == TEST:
            untaught = sorted(asked - taught - {""})
            raise_all("--test has classes that --corpus lacks; map them with labels.mapping", untaught)
            shared = {u.speaker.casefold() for u in train} & {u.speaker.casefold() for u in test}
            if shared:
                _refuse_copies_across(train, test)
                protocol += f"; {len(shared)} speaker name(s) are on both sides, so speakers may be SHARED"
        elif taught != asked:
            common = taught & asked
            train = train.where(lambda u: u.emotion in common)
            test = test.where(lambda u: u.emotion in common)
            protocol += f", on the emotions that both have: {', '.join(sorted(common))}"
        return Task("", [Fold("all", train, test)], protocol, corpora, shared_speakers=bool(shared))

    def _joint_folds(self, split: bool, universal: bool, lid: bool = False) -> tuple[list[Selection], dict[str, Task]]:
        """Fold k of every corpus at once. A corpus with fewer folds then trains whole."""
        suffix = "-split" if split else ""
        tasks = {}
        bases = {corpus: self.each[corpus] + suffix for corpus in self.at_hand}
        for corpus, base in bases.items():
            sizes = {"repeats": max(self.definitions[name].repeats for name in bases.values())}
            if lid:
                classes = len(set(self._utterances(base).column("emotion")))
                sizes |= {"train": LID_TRAIN // classes, "test": LID_TEST // classes, "per_speaker": False}
            elif universal and self.definitions[base].universal_train:
                sizes |= {"train": self.definitions[base].universal_train}
            tasks[corpus] = self._within(base, "", **sizes)
        count = max(len(task.folds) for task in tasks.values())
        training = [merged(_training_side(task, k) for task in tasks.values()) for k in range(count)]
        return training, tasks

    def _with_other_languages(self, base: str, universal: bool) -> Task:
        self._utterances(base)
        corpus = self.definitions[base].corpus
        split = base.endswith("-split")
        if base.removesuffix("-split") != self.each[corpus]:
            raise UserError(
                f"the multilingual systems run on the emotions that all corpora share: {self.each[corpus]}, not {base}"
            )
        training, tasks = self._joint(split, universal and split)
        own = tasks[corpus]
        folds = [Fold(fold.name, train, fold.test) for fold, train in zip(own.folds, training, strict=False)]
        others = [name for name in self.at_hand if name != corpus]
        return replace(
            own, folds=folds, protocol=f"{own.protocol}; training adds {', '.join(others)}", corpora=[*others, corpus]
        )

    def _language_task(self, base: str) -> Task:
        if not self.experiment.recipe.joins_languages:
            raise UserError(f"the task {base} belongs to the multilingual recipe")
        if base == "lid-commonvoice":
            return Task(base, *folding.by_speaker(self._corpus("commonvoice").utterances), ["commonvoice"], "language")
        split = base == "lid"
        training, tasks = self._joint(split, False, lid=True) if split else self._joint(False, False)
        folds = [
            Fold(str(k + 1), train, merged(t.folds[k].test for t in tasks.values() if k < len(t.folds)))
            for k, train in enumerate(training)
        ]
        sizes = f"{len(folds[0].train)} training and {len(folds[0].test)} test recordings"
        protocol = (
            f"{len(folds)} seeded splits of {sizes}, SHARED speakers"
            if split
            else f"{len(folds)} folds of unseen speakers"
        )
        return Task(
            base,
            folds,
            f"{protocol}; with one corpus a language, this may only recognise the studio",
            self.at_hand,
            "language",
            repeats=split,
            shared_speakers=split,
        )


def _refuse_copies_across(train: Selection, test: Selection) -> None:
    """Two lists of one study, of which one holds a copy of a recording in the other."""
    trained = {(u.speaker.casefold(), without_speed(u.original or u.id)): u for u in train}
    pairs = ((trained.get((u.speaker.casefold(), without_speed(u.id))), u) for u in test)
    copies = (f"{other.where} and {u.where}" for other, u in pairs if other and other.id != u.id)
    raise_all("--corpus and --test hold copies of the same recordings; keep each copy with its original", copies)


def _training_side(task: Task, k: int) -> Selection:
    """The training set of fold k, or all of the task's utterances if it has no such fold."""
    if k < len(task.folds):
        return task.folds[k].train
    return merged([task.folds[0].train, task.folds[0].test])


def _with_one_emotion_a_speaker(name: str, task: Task) -> Task:
    if task.repeats or task.target != "emotion":
        raise UserError(f"the task {name}: only a task of emotions, without random splits, has the suffix -single")
    folds = [batch for fold in task.folds for batch in folding.one_emotion_batches(fold)]
    return replace(task, folds=folds, protocol=f"{task.protocol}, one emotion a speaker at a time", one_emotion=True)


def _without_suffixes(name: str) -> tuple[str, dict[str, str]]:
    variant: dict[str, str] = {}
    while True:
        base, _, suffix = name.rpartition("-")
        kind = next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes), None)
        if not base or not kind or kind in variant:
            return name, variant
        name = base
        variant[kind] = suffix


def _check(task: str, fold: Fold, target: str) -> None:
    if (target != DIMENSIONS and len(set(fold.train.column(target))) < 2) or not fold.test:
        raise UserError(
            f"the task {task}, fold {fold.name}: too few recordings; training needs two classes,"
            " and testing one recording"
        )
    trained = {u.digest: u for u in fold.train}
    twins = (f"{trained[u.digest].where} and {u.where}" for u in fold.test if u.digest in trained)
    raise_all(f"the task {task} has identical audio on both sides of fold {fold.name}", twins)
