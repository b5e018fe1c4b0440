"""Which rows and models an experiment wants, and the jobs behind them."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from emofactor.arrays import Settings
from emofactor.corpora.utterance import CLEAN
from emofactor.errors import UserError, raise_all
from emofactor.evaluation import folds
from emofactor.evaluation.tasks import SUFFIXES, NotAtHandError, Task, Tasks
from emofactor.pipeline import data, jobs
from emofactor.pipeline.chains import Chains, Training
from emofactor.pipeline.experiment import BACKGROUND, Experiment
from emofactor.pipeline.jobs import Graph, Stored
from emofactor.pipeline.selection import Selection
from emofactor.store.workdir import WorkDir

MIN_NEUTRAL = 2  # a neutral recording is enrolled by another


@dataclass(frozen=True)
class Scored:
    fold: str
    training: Training
    test: Selection
    scores: Stored
    calibration: Stored | None


@dataclass(frozen=True)
class Row:
    task: Task
    system: str
    norm: str
    conditions: tuple[str, ...]  # of its training audio
    folds: list[Scored]


@dataclass(frozen=True)
class Variant:
    """A saved model under one speaker normalisation."""

    training: Training
    fitted: list[list[Stored]]  # for each representation
    backend: Stored
    calibration: Stored | None


class Plan:
    def __init__(self, work: WorkDir, nj: int) -> None:
        self.work, self.experiment = work, Experiment.load(work)
        self.settings = self.experiment.settings
        self.corpora = data.load(self.experiment, work, nj)
        self.graph = Graph(work.root / "exp")
        self.chains, self.tasks = (
            Chains(self.experiment, self.corpora, self.graph),
            Tasks(self.experiment, self.corpora),
        )
        # One Selection for one set: the chains remember their jobs by it.
        self._under, self._inner, self._enrollable = (
            cache(Selection.under),
            cache(folds.inner),
            cache(self._with_enrolment),
        )
        self.rows: list[Row] = []
        self.absent: dict[tuple[str, str], str] = {}  # (task, system or "") -> why it has no row
        self._check_backgrounds()
        self._plan_rows()
        systems = dict.fromkeys(row.system for row in self.rows if row.task.target == "emotion")
        self.models = {system: self._model(system) for system in systems if self._saved(system)}
        self.extras = self._unlabelled_goals()
        self.jobs = self.graph.behind(self.goals())

    def goals(self) -> list[Stored]:
        goals = [stored for row in self.rows for fold in row.folds for stored in (fold.scores, fold.calibration)]
        goals += [
            stored for model in self.models.values() for v in model.values() for stored in (v.backend, v.calibration)
        ]
        return [stored for stored in goals if stored] + self.extras

    def outside_files(self) -> list[str]:
        corpora = self.corpora.values()
        audio = [path for corpus in corpora for u in corpus.utterances for path in u.files()]
        embeddings = [entry["path"] for entry in self.settings["features"].values() if entry.get("path")]
        return list(
            dict.fromkeys([*audio, *embeddings, *(path for c in corpora for path in [*c.lists, c.model] if path)])
        )

    def _unlabelled_goals(self) -> list[Stored]:
        if self.experiment.name == BACKGROUND:
            if self.corpora[BACKGROUND].model:
                raise UserError(
                    "the background recipe needs speech: give --background, or put LibriSpeech where corpora are found"
                )
            return [self.chains.background(BACKGROUND)[1]]
        if self.experiment.name == "ivectors":
            training = self.final_training()
            return self.chains.vectors("ivector", training, training.utterances).archives
        return []

    def _check_backgrounds(self) -> None:
        background = {
            u.digest: u for name, c in self.corpora.items() if name.startswith(BACKGROUND) for u in c.utterances
        }
        tested = (u for name, c in self.corpora.items() if not name.startswith(BACKGROUND) for u in c.utterances)
        twins = [f"{background[u.digest].where} is {u.where}" for u in tested if u.digest in background]
        raise_all(
            f"the background holds {len(twins)} recording(s) that are tested; it needs other speakers", twins[:20]
        )

    def _wanted_tasks(self) -> dict[str, list[str]]:
        listed, recipe = self.tasks.listed(), self.experiment.recipe
        if self.experiment.tasks == ["all"] and "degraded" in recipe:
            return listed | {
                f"{recipe['degraded']}-{condition}": recipe["robust"] for condition in SUFFIXES["condition"]
            }
        if self.experiment.tasks in ([], ["all"]):
            return listed
        usual: list[str] = (
            next(iter(recipe["tasks"].values()), []) if self.experiment.name == "multilingual" else recipe["robust"]
        )
        return {name: listed.get(name, usual) for name in self.experiment.tasks}

    def _plan_rows(self) -> None:
        named, asked = self.experiment.named_systems, self.experiment.tasks not in ([], ["all"])
        for name, listed in self._wanted_tasks().items():
            try:
                for system in named or self.experiment.default_systems(listed):
                    entry = self.settings["systems"][system]
                    joint = self.experiment.name == "multilingual" and entry["multilingual"]
                    task = self.tasks.build(
                        name, "" if not joint else "twolevel" if entry["two_level"] else "universal"
                    )
                    if obstacle := self.experiment.obstacle(system) or self._misfit(task, system):
                        self.absent[name, system] = f"{system} {obstacle}"
                    else:
                        self._add_rows(task, system)
            except NotAtHandError as error:
                if asked:
                    raise UserError(f"the task {name} cannot run. {error}") from error
                self.absent[name, ""] = str(error)
        idle = [(1, system) for system in named if all(row.system != system for row in self.rows)]
        idle += [
            (0, task) for task in self.experiment.tasks if asked and all(row.task.name != task for row in self.rows)
        ]
        reasons = (
            why
            for place, name in idle
            for key, why in [*self.absent.items(), ((name, name), f"{name} has no row")]
            if key[place] == name
        )
        raise_all("something that was asked for by name cannot run", dict.fromkeys(reasons))

    def _misfit(self, task: Task, system: str) -> str:
        entry, kinds = self.settings["systems"][system], {r["type"] for r in self.experiment.representations(system)}
        if task.target == "language" and (
            entry["multilingual"] or "emotion-factors" in kinds or "none" not in entry["speaker_norms"]
        ):
            return "does not identify languages"
        if entry["multilingual"] and len({u.language for fold in task.folds for u in fold.train} - {""}) < 2:
            return "needs training recordings in two or more languages"
        if task.unit and (kinds != {"emotion-factors"} or "pooled" not in entry["speaker_norms"]):
            return "cannot score several utterances as one; the pooled emotion factors can"
        if task.condition != CLEAN and self._imported(system):
            return "has no audio to degrade"
        return ""

    def _imported(self, system: str) -> bool:
        return any(front_end["type"] == "embeddings" for front_end in self.experiment.front_ends(system))

    def _saved(self, system: str) -> bool:
        return "none" in self.settings["systems"][system]["speaker_norms"] and not self._imported(system)

    def _with_enrolment(self, utterances: Selection) -> Selection:
        neutral = Counter(u.person for u in utterances if u.emotion == self.chains.neutral)
        able = utterances.where(lambda u: neutral[u.person] >= MIN_NEUTRAL)
        return utterances if len(able) == len(utterances) else able

    def _enrolled(self, train: Selection) -> Selection | None:
        """The training speakers who can be enrolled, if they are several and still cover every class."""
        able = self._enrollable(train)
        enough = able is train or len(set(able.column("person"))) > 1
        return able if enough and set(able.column("emotion")) == set(train.column("emotion")) else None

    def _background_of(self, corpus: str) -> str:
        return name if (name := f"{BACKGROUND}-{corpus}") in self.corpora else BACKGROUND

    def _add_rows(self, task: Task, system: str) -> None:
        entry = self.settings["systems"][system]
        norms = ["pooled"] if task.unit else ["none"] if task.target == "language" else entry["speaker_norms"]
        for norm in norms:
            # A user's own rows are trained like the saved models; the papers' rows like the papers'.
            like_saved = self.experiment.name == "custom" and norm != "pooled" and self._saved(system)
            degraded = (norm in entry["augment"] or task.condition != CLEAN or like_saved) and not self._imported(
                system
            )
            conditions = (CLEAN, *self.settings["augmentation"]) if degraded else (CLEAN,)
            sides = [
                (fold.name, self._enrolled(fold.train) if norm == "enrolled" else fold.train, fold.test)
                for fold in task.folds
            ]
            if norm == "enrolled" and any(not train or self._enrollable(test) is not test for _, train, test in sides):
                self.absent[task.name, f"{system} enrolled"] = (
                    f"enrolled rows need {MIN_NEUTRAL} '{self.chains.neutral}' recordings of every speaker"
                )
                continue
            scored = []
            for name, train, test in sides:
                assert train
                training = Training(self._under(train, *conditions), self._background_of(task.corpora[-1]))
                heard = self._under(test, task.condition)
                scores = self.chains.scores(system, norm, training, heard, task.target, task.unit)
                count = max(entry["calibration_folds"], like_saved)
                scored.append(
                    Scored(name, training, heard, scores, self._calibration(system, norm, training, task.target, count))
                )
            self.rows.append(Row(task, system, norm, conditions, scored))

    def _calibration(self, system: str, norm: str, training: Training, target: str, count: int) -> Stored | None:
        inner = [fold for fold in self._inner(training.utterances, count) if len(set(fold.train.column(target))) > 1]
        if not inner:
            return None
        scores = [
            self.chains.scores(system, norm, Training(fold.train, training.background), fold.test, target)
            for fold in inner
        ]
        labels = [fold.test.column(target) for fold in inner]
        inputs: Settings = {
            "scores": scores,
            "labels": labels,
            "classes": sorted(set(training.utterances.column(target))),
        }
        return self.graph.add(jobs.CALIBRATION, f"calibration of {system}, {norm}", 1e4, **inputs)

    def final_training(self, norm: str = "none") -> Training:
        """All of the data, under every condition: what a saved model learns from. Empty if `norm` is impossible."""
        if self.experiment.name == "ivectors":
            return Training(self.corpora["speech"].utterances, BACKGROUND)
        utterances, corpora = self.tasks.everything()
        able = self._enrolled(utterances) if norm == "enrolled" else utterances
        background = self._background_of(corpora[0]) if len(corpora) == 1 else BACKGROUND
        return Training(self._under(able or Selection([]), CLEAN, *self.settings["augmentation"]), background)

    def _model(self, system: str) -> dict[str, Variant]:
        entry, variants = self.settings["systems"][system], {}
        for norm in ("none", "enrolled"):
            if norm in entry["speaker_norms"] and (training := self.final_training(norm)).utterances:
                variants[norm] = Variant(
                    training,
                    [self.chains.fitted(name, training) for name in entry["vectors"]],
                    self.chains.backend(system, norm, training),
                    self._calibration(system, norm, training, "emotion", max(1, entry["calibration_folds"])),
                )
        return variants
