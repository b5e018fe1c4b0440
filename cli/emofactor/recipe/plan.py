"""Which rows and models an experiment wants, and the jobs behind them."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from emofactor.data.selection import Selection
from emofactor.data.utterance import CLEAN, CONDITIONS, DIMENSIONS
from emofactor.models.ridge import MAX_DIRECT
from emofactor.recipe import corpora, definition, folds
from emofactor.recipe.chains import ONCE, Chains, Training
from emofactor.recipe.changed import behind_system
from emofactor.recipe.experiment import BACKGROUND, Experiment
from emofactor.recipe.general import General
from emofactor.recipe.graph import Graph, Listed
from emofactor.recipe.tasks import NotAtHandError, Task, Tasks
from emofactor.store.workdir import WorkDir
from emofactor.system import settings
from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError, raise_all

FINAL = "final"  # the folder of what learns from all of the data
MIN_NEUTRAL = 2  # a neutral recording is enrolled by another


@dataclass(frozen=True)
class Scored:
    fold: str
    training: Training
    test: Listed
    scores: Path
    calibration: Path | None


@dataclass(frozen=True)
class Row:
    task: Task
    system: str
    norm: str
    conditions: tuple[str, ...]  # of its training audio
    copies: int  # degraded ones, of each training recording
    folds: list[Scored]


class Plan:
    def __init__(self, work: WorkDir, nj: int) -> None:
        self.work = work
        self.experiment = Experiment.load(work)
        self.config = self.experiment.pinned(work)
        self.recipe = self.experiment.recipe
        self.corpora = corpora.load(self.experiment, work, nj)
        self.neutral = corpora.one_neutral(self.corpora, self.config.labels.neutral)
        self.graph = Graph(work.root / "exp")
        self.tasks = Tasks(self.experiment, self.corpora)
        self.chains = Chains(self.config, self.corpora, self.graph, self.experiment.seed, self.neutral)
        # Selections compare by identity and the chains remember their jobs by them, so each set is made only once.
        self._under = cache(Selection.under)
        self._inner = cache(folds.inner)
        self._with_one_copy = cache(self._one_copy)
        self._enrollable = cache(self._with_enrolment)
        self.rows: list[Row] = []
        self.absent: dict[tuple[str, str], str] = {}  # (task, system or "") -> why it has no row
        # The report fills these in, once it has checked the jobs.
        self.users_own: set[Path] = set()  # outputs that the user wrote
        self.edited_lists: list[str] = []  # the commands whose job lists the user has edited
        if not self.recipe.general_from:
            self._plan_rows()
        systems = dict.fromkeys(row.system for row in self.rows if row.task.target != "language")
        self.models = {system: self._model(system) for system in systems if self._saved(system)}
        self._plan_unlabelled()
        self.general = None
        if self.recipe.general_from:
            self.general = General(self.chains, self.recipe.general_from, self.experiment.named_systems)
            self.models[self.general.system] = self.general.model
        self.jobs = list(self.graph.jobs.values())

    def outside_files(self) -> list[str]:
        found = self.corpora.values()
        experiment = self.experiment
        audio = [path for corpus in found for u in corpus.utterances for path in u.files()]
        named = [path for entry in self.config.features.values() for path in entry.files()]
        lists = [path for corpus in found for path in [*corpus.lists, *corpus.model_files()]]
        paths = [*audio, *named, *lists, experiment.config_file, experiment.recipe_file]
        return list(dict.fromkeys(map(str, filter(None, paths))))

    def _plan_unlabelled(self) -> None:
        if not self.recipe.tasks and BACKGROUND in self.corpora and self.corpora[BACKGROUND].model:
            message = f"the {self.experiment.name} recipe needs speech to train on: give it with --background"
            if self.recipe.makes_background:
                message += ", or put LibriSpeech where corpora are found"
            raise UserError(message)
        if self.recipe.makes_background:
            self.models[BACKGROUND] = self.chains.background(BACKGROUND).eigenvoices
            if self.config.background.degraded:
                degraded = BACKGROUND + corpora.DEGRADED
                self.models[degraded] = self.chains.background(degraded).eigenvoices
        if self.recipe.makes_vectors:
            settings.require("representation", [self.recipe.makes_vectors], self.config.representations)
            self.vectors_of(self.recipe.makes_vectors, next(iter(self.corpora)))

    def vectors_of(self, representation: str, corpus: str) -> Path:
        """Of a whole corpus, by the representation as the saved models have it."""
        training = self.final_training()
        utterances = self.corpora[corpus].utterances
        same = training.utterances is utterances
        listed = training.listed if same else Listed(training.folder / f"{corpus}.list", utterances)
        return self.chains.vectors(representation, training, listed)

    def _wanted_tasks(self) -> dict[str, list[str]]:
        listed = self.tasks.listed()
        if self.experiment.tasks == ["all"] and self.recipe.degraded:
            return listed | {f"{self.recipe.degraded}-{name}": definition.groups()["robust"] for name in CONDITIONS}
        return {name: listed.get(name, self.experiment.usual_systems) for name in self.experiment.named_tasks} or listed

    def _plan_rows(self) -> None:
        named = self.experiment.named_systems
        asked = self.experiment.named_tasks
        for name, listed in self._wanted_tasks().items():
            try:
                for system in named or self.experiment.default_systems(listed):
                    task = self.tasks.build(name, self._joint(system))
                    obstacle = self.config.obstacle(system) or self._misfit(task, system)
                    if obstacle:
                        self.absent[name, system] = f"{system} {obstacle}"
                    else:
                        self._add_rows(task, system)
            except NotAtHandError as error:
                if asked:
                    raise UserError(f"the task {name} cannot run. {error}") from error
                self.absent[name, ""] = str(error)
        self._check_named_have_rows()

    def _joint(self, system: str) -> str:
        """How a system trains on several languages at once; nothing if it does not."""
        entry = self.config.systems[system]
        if not (self.recipe.joins_languages and entry.multilingual):
            return ""
        return "twolevel" if entry.two_level else "universal"

    def _check_named_have_rows(self) -> None:
        reasons = []
        for name in self.experiment.named_systems:
            if all(row.system != name for row in self.rows):
                reasons += [why for (_, system), why in self.absent.items() if system == name]
                reasons.append(f"{name} has no row")
        if self.experiment.named_tasks:
            for name in self.experiment.tasks:
                if all(row.task.name != name for row in self.rows):
                    reasons += [why for (task, _), why in self.absent.items() if task == name]
                    reasons.append(f"{name} has no row")
        raise_all("something that was asked for by name cannot run", dict.fromkeys(reasons))

    def _misfit(self, task: Task, system: str) -> str:
        """Why the system cannot do the task; nothing if it can."""
        entry = self.config.systems[system]
        by_speaker = [r.by_speaker for r in self.config.representations_of(system)]
        if task.target == "language" and (entry.multilingual or any(by_speaker) or "none" not in entry.speaker_norms):
            return "does not identify languages"
        if task.target == DIMENSIONS and not self._regresses(system):
            return "does not predict dimensions; light and encoder do"
        if entry.multilingual and len({u.language for fold in task.folds for u in fold.train} - {""}) < 2:
            return "needs training recordings in two or more languages"
        if task.unit and (not all(by_speaker) or "pooled" not in entry.speaker_norms):
            return "cannot score several utterances as one; the pooled emotion factors can"
        if task.condition != CLEAN and not self._from_audio(system):
            return "has no audio to degrade"
        return ""

    def _regresses(self, system: str) -> bool:
        """Its vectors must not depend on the training set, so that a model's two back ends can share them."""
        entry = self.config.systems[system]
        representations = self.config.representations_of(system)
        fixed = all(not part.learns or (part.on_background and not part.by_speaker) for part in representations)
        return fixed and self.config.backends[entry.backend].regresses and not entry.two_level

    def _from_audio(self, system: str) -> bool:
        return all(front_end.from_audio for front_end in self.config.front_ends_of(system))

    def _saved(self, system: str) -> bool:
        return (
            "none" in self.config.systems[system].speaker_norms
            and self._from_audio(system)
            and bool(self.recipe.models)
        )

    def _with_enrolment(self, utterances: Selection) -> Selection:
        """The utterances of the speakers who have enough neutral ones to be enrolled."""
        speakers = utterances.speaker_numbers
        neutral = Counter(speaker for speaker, u in zip(speakers, utterances, strict=True) if u.emotion == self.neutral)
        able = [neutral[speaker] >= MIN_NEUTRAL for speaker in speakers]
        if all(able):
            return utterances
        _, enrollable = utterances.split(able)
        return enrollable

    def _enrolled(self, train: Selection) -> Selection | None:
        """The training speakers who can be enrolled, if they are several and still cover every class."""
        able = self._enrollable(train)
        enough = able is train or len(set(able.column("speaker_id"))) > 1
        return able if enough and set(able.column("emotion")) == set(train.column("emotion")) else None

    def _background_of(self, corpus: str) -> str:
        own = f"{BACKGROUND}-{corpus}"
        return own if own in self.corpora else BACKGROUND

    def _one_copy(self, utterances: Selection) -> Selection:
        return Selection([*utterances, *utterances.under_one_of(*self.config.augmentation)])

    def _copies(self, system: str) -> int:
        """How many degraded copies of a recording it can train on."""
        count = len(self.config.augmentation)
        return min(count, 1) if system and self.config.systems[system].one_copy else count

    def _training(
        self, folder: Path, joint: str, train: Selection, norm: str, copies: int, background: str
    ) -> Training | None:
        """None if its speakers cannot be enrolled."""
        able = self._enrolled(train) if norm == "enrolled" else train
        if not able:
            return None
        variant = f".{joint}" if joint else ""
        if able is not train:
            variant += ".enrollable"
        conditions = self.config.augmentation
        if not copies:
            return Training(folder, variant, self._under(able, CLEAN), background)
        if copies < len(conditions):
            return Training(folder, variant + ONCE + corpora.DEGRADED, self._with_one_copy(able), background)
        return Training(folder, variant + corpora.DEGRADED, self._under(able, CLEAN, *conditions), background)

    def _add_rows(self, task: Task, system: str) -> None:
        """One row for each speaker normalisation that suits the task."""
        if task.unit:
            self._add_row(task, system, "pooled")
        elif task.target != "emotion":
            self._add_row(task, system, "none")
        else:
            for norm in self.config.systems[system].speaker_norms:
                if not (task.one_emotion and norm == "enrolled"):  # most batches lack a speaker's neutral recordings
                    self._add_row(task, system, norm)

    def _by_factors(self, system: str, norm: str) -> bool:
        """Whether the factor model makes these scores from those of `none`."""
        return norm == "adaptive" or (norm == "enrolled" and self.config.systems[system].speaker_scaling)

    def _add_row(self, task: Task, system: str, wanted_norm: str) -> None:
        entry = self.config.systems[system]
        by_factors = self._by_factors(system, wanted_norm)
        norm = "none" if by_factors else wanted_norm  # of its back end
        like_saved = self.recipe.rows_like_models and norm != "pooled" and self._saved(system)
        degraded = (norm in entry.augment or task.condition != CLEAN or like_saved) and self._from_audio(system)
        copies = self._copies(system) if degraded else 0
        conditions = (CLEAN, *self.config.augmentation) if degraded else (CLEAN,)

        background = self._background_of(task.corpora[-1])
        folder = self.graph.folder / task.folder
        trainings = [
            self._training(folder / fold.folder, task.joint, fold.train, norm, copies, background)
            for fold in task.folds
        ]
        untestable = wanted_norm == "enrolled" and any(self._enrollable(f.test) is not f.test for f in task.folds)
        if untestable or not all(trainings):
            reason = f"enrolled rows need {MIN_NEUTRAL} '{self.neutral}' recordings of every speaker"
            self.absent[task.name, f"{system} enrolled"] = reason
            return

        calibration_folds = entry.calibration_folds
        if task.target == DIMENSIONS:
            calibration_folds = 0
        elif norm == "pooled":  # no saved model gives these probabilities
            calibration_folds = min(calibration_folds, 1)
        elif like_saved or by_factors:
            calibration_folds = max(calibration_folds, 1)
        calibrated = calibration_folds > 0

        scored = []
        for fold, training in zip(task.folds, filter(None, trainings), strict=True):
            stem = f"batch{fold.batch}" if fold.batch else "test"
            list_name = f"{stem}.{task.joint}.list" if task.joint else f"{stem}.list"
            test = Listed(training.folder / list_name, self._under(fold.test, task.condition))
            scores = self.chains.scores(system, norm, training, test, task.target, task.unit, calibrated)
            calibration = self._calibration(system, norm, training, task.target, calibration_folds)
            if by_factors and not calibration:
                reason = f"{wanted_norm} rows need two training speakers or more, to learn how speakers differ"
                self.absent[task.name, f"{system} {wanted_norm}"] = reason
                return
            if by_factors and calibration:
                scores = self.chains.without_factors(system, wanted_norm, scores, calibration, test)
            scored.append(Scored(fold.name, training, test, scores, calibration))
        self.rows.append(Row(task, system, wanted_norm, conditions, copies, scored))

    def _calibration(self, system: str, norm: str, training: Training, target: str, count: int) -> Path | None:
        """Fit again without each of `count` groups of training speakers, and calibrate on their scores."""
        shares_gram = self._regresses(system) and self.config.classifier_of(system).shares_gram
        within = training if shares_gram and len(training.utterances) <= MAX_DIRECT else None
        scores = []
        for fold in self._inner(training.utterances, count):
            if len(set(fold.train.column(target))) < 2:
                continue
            inner = training._replace(folder=training.folder / fold.folder, utterances=fold.train, within=within)
            # With one copy of each utterance, a speaker may have too few neutral ones under a condition.
            able = self._enrollable(fold.test) if norm == "enrolled" else fold.test
            suffix = "" if able is fold.test else ".enrolled"
            test = Listed(inner.folder / f"test{inner.variant}{suffix}.list", able)
            scores.append(self.chains.scores(system, norm, inner, test, target))
        output = training.folder / f"{system}.{norm}" / "calibration.h5"
        options: Settings = {
            "target": target,
            "neutral": self.neutral,
            "utterances": training.listed,
            "data": self.chains.data,
        }
        return self.graph.add("calibrate", scores, output, **options) if scores else None

    def _final(self, norm: str, system: str) -> Training | None:
        utterances, names = self.tasks.everything()
        background = self._background_of(names[0]) if len(names) == 1 else BACKGROUND
        return self._training(self.graph.folder / FINAL, "", utterances, norm, self._copies(system), background)

    def final_training(self, system: str = "") -> Training:
        """What a saved model learns from: all of the data, and its copies. Without labels, it is the speech."""
        speech = self.corpora.get(BACKGROUND) or next(iter(self.corpora.values()))
        return self._final("none", system) or Training(self.graph.folder / FINAL, "", speech.utterances, BACKGROUND)

    def _model(self, system: str) -> Path:
        entry = self.config.systems[system]
        inputs: list[Path | None] = []
        final = self.final_training(system)
        if final.utterances.ratings and self._regresses(system):
            inputs.append(self.chains.backend(system, "none", final, DIMENSIONS, calibrated=True))
            inputs += [self.chains.model(name, final) for name in entry.vectors]
        has_emotions = any(final.utterances.column("emotion"))
        for norm in ("none", "enrolled"):
            if not has_emotions or norm not in entry.speaker_norms or self._by_factors(system, norm):
                continue
            training = self._final(norm, system)
            if training:
                inputs.append(self.chains.backend(system, norm, training, "emotion", calibrated=True))
                inputs += [self.chains.model(name, training) for name in entry.vectors]
                inputs.append(self._calibration(system, norm, training, "emotion", max(1, entry.calibration_folds)))
        _, corpus_names = self.tasks.everything()
        trained = [self.corpora[name] for name in corpus_names]
        notes = [note for corpus in trained if corpus.synthetic for note in corpus.notes]
        output = self.graph.folder / FINAL / f"{system}.h5"
        titles = [corpus.title for corpus in trained]
        changes = behind_system(self, system, list(corpus_names), final.background, augments=True, tasks=[])
        about: Settings = {"name": system, "corpus": titles, "note": notes, "changed": list(map(str, changes))}
        return self.graph.add("make-model", dict.fromkeys(filter(None, inputs)), output, **about)
