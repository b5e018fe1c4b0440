"""Stage 0: each corpus becomes data/<name>/, and every later stage reads that."""

import logging
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from emofactor.corpora import background, checks, custom, locate
from emofactor.corpora.published import read as read_published
from emofactor.data import datadir
from emofactor.data.files import audio_files
from emofactor.data.listing import Listing
from emofactor.data.neutral import NEUTRAL, neutral_class, neutral_notes
from emofactor.data.scan import scan
from emofactor.data.selection import Selection
from emofactor.data.utterance import Utterance
from emofactor.recipe.experiment import BACKGROUND, OWN_READER, TEST, Experiment, is_background
from emofactor.stages.inputs import FEATURES, first_difference
from emofactor.store import archive
from emofactor.store.rows import NO_AUDIO
from emofactor.store.workdir import WorkDir
from emofactor.system.settings import require
from emofactor.tables import dimensions
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError, raise_all
from emofactor.util.fingerprint import file_state, fingerprint
from emofactor.util.resources import PACKAGED_BACKGROUND

DEGRADED = ".degraded"  # ends the name of what was trained on degraded copies
UNLABELLED = (BACKGROUND, "commonvoice", "librispeech", "talk", "sounds")
COMMON_VOICE_LANGUAGES = ("de", "en", "ja")
COMMON_VOICE_CLIPS = 500

log = logging.getLogger(__name__)


@dataclass
class Corpus:
    name: str
    title: str
    utterances: Selection = field(default_factory=lambda: Selection([]))
    notes: list[str] = field(default_factory=list)
    credit: str = ""
    missing: str = ""  # how to get it, if it is not at hand
    model: str = ""  # a background may be a trained model instead of speech
    lists: list[str] = field(default_factory=list)  # the files and folders that its data directory was made from
    labelled: bool = False  # with emotions
    own: bool = False  # the user's, not a published one
    synthetic: bool = False
    neutral: str = ""  # the name of its neutral class, if it has one

    def model_files(self) -> list[Path]:
        """A trained background, and where its twin of degraded speech would lie."""
        if not self.model:
            return []
        path = Path(self.model)
        return [path, path.with_stem(path.stem + DEGRADED)]

    @property
    def degraded_model(self) -> str:
        return next((str(path) for path in self.model_files()[1:] if path.exists()), "")


def prepare(experiment: Experiment, work: WorkDir, nj: int, readers: list[str]) -> None:
    for name, entry in experiment.sources.items():
        if is_background(name):
            kinds = {BACKGROUND}
        else:
            kinds = {entry["reader"], "" if name in experiment.recipe.corpora else "added"}
        if not readers or kinds.intersection(readers):
            source = _prepare_one(name, entry, experiment, work, nj)
            work.remember(f"source-{name}", source | {"request": _request(name, experiment)})


def _request(name: str, experiment: Experiment) -> str:
    """Everything that decides a data directory, short of the corpus's own files."""
    entry = experiment.sources[name]
    config = experiment.config
    sampled = entry["reader"] in ("commonvoice", "librispeech") or (entry["reader"] == BACKGROUND and not entry["path"])
    return fingerprint(
        entry,
        entry["reader"] == OWN_READER and config.reading,
        sampled and [experiment.seed, config.background.hours],
    )


def _audio_in(folder: str) -> str:
    """A digest of the names of the recordings below a folder."""
    if not os.path.isdir(folder):
        return ""
    depth = len(Path(folder).parts)
    return fingerprint(["/".join(path.parts[depth:]) for path in audio_files(Path(folder))])


def _prepare_one(name: str, entry: Settings, experiment: Experiment, work: WorkDir, nj: int) -> Settings:
    reader = entry["reader"]
    config = experiment.config
    published_as = "librispeech" if reader == BACKGROUND and not entry["path"] else reader
    published = config.corpora.get(published_as)
    path = Path(entry["path"]) if entry["path"] else None
    if published:
        path = path or _locate(published_as, experiment)
        title = published.title
    else:
        title = path.name if path else "synthetic voices"
    source = {
        "title": title,
        "credit": published.credit if published else "",
        "root": str(work.root),
        "path": str(path or ""),
    }
    if reader == "demo":
        listing = _synthesise(name, work)
        source["path"] = str(work.root / "data" / name / "wav")
    elif reader == BACKGROUND and (not path or (path.suffix in (".h5", ".hdf5") and is_background(name))):
        title = f"the background model {path.name}" if path else "the packaged background model (1.1 h of LibriSpeech)"
        return source | {"title": title, "model": str(path or "packaged")}
    elif not path:
        return source | {"missing": f"{source['title']} is not at hand. {locate.how_to_get(reader, config)}"}
    else:
        listing = _read(reader, path, experiment, sample=not entry["path"])
    if not listing.utterances and not listing.problems:
        raise UserError(
            f"{path} holds no recordings" + (f" named like those of {published.title}" if published else "")
        )
    if reader == OWN_READER and name != TEST:
        dimensions.leave_out_unlearnable(listing)
    if listing.problems or any(checks.listing_problems(listing.utterances, _labelled(name, reader))):
        examine(name, reader, listing, nj, work)  # raises these problems together with those of the audio
    files = datadir.render(_with_ends(name, listing.utterances, nj, work))
    for file in datadir.FILES:
        if file in files:
            work.write(f"data/{name}/{file}", files[file])
        else:
            work.remove(f"data/{name}/{file}")
    log.info("data/%s: %d recordings from %s", name, len(listing.utterances), path or "the synthesiser")
    return source | {
        "notes": listing.notes,
        "lists": {str(path): file_state(path) for path in listing.sources},
        "audio": "" if listing.sources else _audio_in(source["path"]),
        "command_folder": next((u.command_folder for u in listing.utterances if u.command_folder), ""),
    }


def _with_ends(name: str, utterances: list[Utterance], nj: int, work: WorkDir) -> list[Utterance]:
    """Kaldi's scripts refuse a segment without an end. Unusable audio is reported when the corpus is loaded."""
    if not datadir.needs_segments(utterances):
        return utterances
    scanned, _ = scan(name, [u for u in utterances if u.end is None], nj, work)
    ends = {u.id: u.start + u.seconds for u in scanned if u.seconds}
    return [u._replace(end=ends.get(u.id, u.end)) for u in utterances]


def _locate(name: str, experiment: Experiment) -> Path | None:
    """A recipe downloads its own corpus, and only when it has no other."""
    settings = experiment.config
    if name == experiment.recipe.download and not any(
        locate.find(other, settings) for other in experiment.recipe.corpora
    ):
        return locate.fetch(name, settings)
    if name == experiment.recipe.companion and not locate.find(name, settings) and _needs_companion(experiment):
        try:
            return locate.fetch(name, settings)
        except UserError as error:
            log.warning("%s The tasks that need it are left out", str(error).splitlines()[0])
    return locate.find(name, settings)


def _needs_companion(experiment: Experiment) -> bool:
    """Whether one of its tasks is wanted, and the recipe's own corpus is at hand."""
    companion = experiment.recipe.companion
    own = [name for name in experiment.recipe.corpora if name != companion]
    at_hand = any(experiment.sources[name]["path"] or locate.find(name, experiment.config) for name in own)
    return at_hand and any(companion in task for task in experiment.named_tasks or experiment.recipe.tasks)


def _read(reader: str, path: Path, experiment: Experiment, sample: bool) -> Listing:
    if reader == OWN_READER:
        return custom.read(path, experiment.config.reading, experiment.allow_pipes)
    if reader == BACKGROUND:
        listing = background.read(path, experiment.allow_pipes)
        if sample:
            listing.utterances = background.sample_hours(
                listing.utterances, experiment.config.background.hours, experiment.seed
            )
        return listing
    if not path.is_dir():
        raise UserError(f"{path} is not a folder; unpack the corpus first, or use the custom recipe for a table")
    listing = read_published(experiment.config.corpora[reader].model_dump(), path)
    if reader == "librispeech":
        listing.utterances = background.sample_hours(
            listing.utterances, experiment.config.background.hours, experiment.seed
        )
    if reader == "commonvoice":
        by_language = ([u for u in listing.utterances if u.language == language] for language in COMMON_VOICE_LANGUAGES)
        listing.utterances = [
            u
            for own in by_language
            for u in list(background.across_speakers(own, experiment.seed))[:COMMON_VOICE_CLIPS]
        ]
    return listing


def _synthesise(name: str, work: WorkDir) -> Listing:
    from emofactor.corpora import demo

    listing = Listing(notes=["SYNTHETIC voices: these figures say nothing about real speech"])
    for key, speaker, emotion, content in demo.recordings(background=name == BACKGROUND):
        file = f"data/{name}/wav/{key}.wav"
        work.write(file, content)
        listing.utterances.append(Utterance(key, str(work.root / file), speaker, emotion))
    return listing


def _labelled(name: str, reader: str) -> bool:
    return reader not in UNLABELLED and name != BACKGROUND


def examine(name: str, reader: str, listing: Listing, nj: int, work: WorkDir | None) -> list[Utterance]:
    """The surveyed utterances; or an error with every problem of the list, the audio and the classes."""
    utterances, unusable = scan(name, listing.utterances, nj, work)
    problems = [*listing.problems, *checks.listing_problems(utterances, _labelled(name, reader)), *unusable]
    if reader == OWN_READER:
        problems += checks.twin_problems(utterances)
        problems += checks.training_problems(utterances) if name != TEST else []
    raise_all(f"the corpus '{name}' has {len(problems)} problem(s)", problems)
    return utterances


def load(experiment: Experiment, work: WorkDir, nj: int) -> dict[str, Corpus]:
    corpora = {}
    errors = []
    choices = [_choose(language, names, experiment, work) for language, names in experiment.recipe.one_of.items()]
    for name in experiment.sources:
        if any(name in choice.passed_over for choice in choices):
            continue
        try:
            corpora[name] = _load_one(name, experiment, work, nj)
            corpora[name].notes += [choice.note for choice in choices if choice.chosen == [name]]
        except UserError as error:
            errors.append(str(error))
    if errors:
        raise UserError("\n".join(errors))
    ids = Counter(u.id for corpus in corpora.values() for u in corpus.utterances)
    for corpus in corpora.values():
        if any(ids[u.id] > 1 for u in corpus.utterances):
            corpus.utterances = Selection(
                u._replace(alias=f"{u.corpus}/{u.id}" if ids[u.id] > 1 else "") for u in corpus.utterances
            )
    _check_backgrounds(corpora, experiment)
    return corpora


class Choice(NamedTuple):
    """Among the corpora that may stand for one language."""

    chosen: list[str]
    passed_over: list[str]
    note: str


def _choose(language: str, names: tuple[str, ...], experiment: Experiment, work: WorkDir) -> Choice:
    """Those that the user names, by --corpus or in --tasks; or else the first at hand."""
    at_hand = [name for name in names if not (work.recall(f"source-{name}") or {}).get("missing")]
    in_tasks = re.findall("[a-z_]+", " ".join(experiment.named_tasks))
    named = [name for name in names if experiment.sources[name]["path"] or name in in_tasks]
    chosen = named or at_hand[:1] or list(names)
    # A missing first choice stays, so that the report says how to get it.
    passed_over = [name for name in names if name not in chosen and (name in at_hand or name != names[0])]
    titles = {name: experiment.config.corpora[name].title for name in names}
    reason = "as you asked" if named else f"the first at hand of {', '.join(titles.values())}"
    return Choice(chosen, passed_over, f"{language.capitalize()} is {titles[chosen[0]]}, {reason}")


def _load_one(name: str, experiment: Experiment, work: WorkDir, nj: int) -> Corpus:
    source = work.recall(f"source-{name}") or {}
    folder = work.root / "data" / name
    reader = experiment.sources[name]["reader"]
    origin = source.get("path", "")
    has_audio = not source.get("missing") and not source.get("model")
    if (
        source.get("request") != _request(name, experiment)
        or work.followed(origin, source.get("root", "")) != origin
        or any(file_state(path) != state for path, state in source.get("lists", {}).items())
        or (source.get("audio") and source["audio"] != _audio_in(origin))
        or (has_audio and not datadir.is_datadir(folder))
    ):
        raise UserError(f"data/{name}, from stage 0, is missing or outdated; run again with --stage 0")
    model = str(PACKAGED_BACKGROUND) if source.get("model") == "packaged" else source.get("model", "")
    corpus = Corpus(name, source["title"], credit=source["credit"], missing=source.get("missing", ""), model=model)
    corpus.labelled = _labelled(name, reader)
    corpus.own = reader == OWN_READER
    corpus.synthetic = reader == "demo"
    if has_audio:
        listing = datadir.read(folder, experiment.allow_pipes, source["command_folder"])
        corpus.utterances = Selection(examine(name, reader, listing, nj, work))
        published = experiment.config.corpora.get(reader)
        found = corpus.utterances.utterances
        differences = checks.differences_from_published(found, published.model_dump()) if published else []
        folders = [below for below, _, _ in os.walk(origin)] if source.get("audio") else []
        corpus.notes = source["notes"] + differences
        corpus.lists = [*source["lists"], *folders]
    return corpus


def _check_backgrounds(corpora: dict[str, Corpus], experiment: Experiment) -> None:
    """A background must suit the settings, and must not have been trained on a recording that is tested."""
    tested = Selection(u for name, corpus in corpora.items() if not is_background(name) for u in corpus.utterances)
    for corpus in (corpus for name, corpus in corpora.items() if is_background(name)):
        trained = [_trained_on(corpus, path, experiment) for path in (corpus.model, corpus.degraded_model) if path]
        trained_audio = {audio for part in trained or [corpus.utterances.audio()] for audio in part.tolist()}
        twins = [u.where for u, audio in zip(tested, tested.audio().tolist(), strict=True) if audio in trained_audio]
        if experiment.recipe.tasks:
            raise_all(
                f"the background holds {len(twins)} recording(s) that are tested; it needs other speakers", twins[:20]
            )


def _trained_on(corpus: Corpus, path: str, experiment: Experiment) -> Array:
    header, tree = archive.read(Path(path), "eigenvoices")
    wanted = experiment.config.background
    (mixtures, _, rank) = tree["eigenvoices"].shape
    features = experiment.config.features[wanted.features].model_dump()
    same_sizes = (mixtures, rank) == (wanted.ubm.mixtures, wanted.eigenvoices.rank)
    if first_difference(header.settings[FEATURES], features) or not same_sizes:
        raise UserError(
            f"{corpus.title} has other features or sizes ({mixtures} Gaussians, rank {rank}) than the settings ask for;"
            " use the settings that made it, or give speech to train on with --background"
        )
    return tree.get("trained_on", NO_AUDIO)


def one_neutral(corpora: dict[str, Corpus], name: str) -> str:
    """The neutral class of this run. `name` is the setting for the user's corpora. Names that differ become one."""
    labelled = [corpus for corpus in corpora.values() if corpus.labelled and corpus.utterances]
    own_labels = {u.emotion for corpus in labelled if corpus.own for u in corpus.utterances}
    if name != NEUTRAL and own_labels:
        require("label in the settings:", [name], own_labels)
    for corpus in labelled:
        classes = set(corpus.utterances.column("emotion"))
        named = name if corpus.own else NEUTRAL
        corpus.neutral = neutral_class(classes, named)
        if corpus.name != TEST:
            corpus.notes += neutral_notes(classes, named, corpus.own)
    names = {corpus.neutral for corpus in labelled} - {""}
    if len(names) == 1:
        return names.pop()
    for corpus in labelled:
        if corpus.neutral not in ("", NEUTRAL):
            corpus.utterances = Selection(
                u._replace(emotion=NEUTRAL) if u.emotion == corpus.neutral else u for u in corpus.utterances
            )
            corpus.neutral = NEUTRAL
    return NEUTRAL
