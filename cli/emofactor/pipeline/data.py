"""Stage 0: each corpus becomes data/<name>/, and every later stage reads that."""

import logging
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from emofactor.arrays import Settings
from emofactor.corpora import background, checks, custom, datadir, locate
from emofactor.corpora.listing import Listing
from emofactor.corpora.survey import survey
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError, raise_all
from emofactor.pipeline.experiment import BACKGROUND, Experiment
from emofactor.pipeline.selection import Selection
from emofactor.resources import PACKAGED_BACKGROUND
from emofactor.store.fingerprint import file_state, fingerprint
from emofactor.store.workdir import WorkDir

COMMON_VOICE_LANGUAGES, COMMON_VOICE_CLIPS = ("de", "en", "ja"), 500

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
    lists: list[str] = field(default_factory=list)  # the files that its data directory was made from


def prepare(experiment: Experiment, work: WorkDir, nj: int, readers: list[str]) -> None:
    for name, entry in experiment.corpora.items():
        if not readers or (BACKGROUND if name.startswith(BACKGROUND) else entry["reader"]) in readers:
            source = _prepare_one(name, entry, experiment, work, nj)
            work.remember(f"source-{name}", source | {"request": _request(name, experiment)})


def _request(name: str, experiment: Experiment) -> str:
    """Everything that decides a data directory, short of the corpus's own files."""
    entry, settings = experiment.corpora[name], experiment.settings
    sampled = entry["reader"] == "commonvoice" or (entry["reader"] == BACKGROUND and not entry["path"])
    return fingerprint(
        entry,
        entry["reader"] == "custom" and settings["labels"],
        sampled and [experiment.seed, settings[BACKGROUND]["hours"]],
    )


def _prepare_one(name: str, entry: Settings, experiment: Experiment, work: WorkDir, nj: int) -> Settings:
    reader, settings = entry["reader"], experiment.settings
    published_as = "librispeech" if reader == BACKGROUND and not entry["path"] else reader
    published = settings["corpora"].get(published_as, {})
    path = Path(entry["path"]) if entry["path"] else _locate(published_as, experiment) if published else None
    source = {
        "title": published.get("title") or (path.name if path else "synthetic voices"),
        "credit": published.get("credit", ""),
    }
    if reader == "demo":
        listing = _synthesise(name, work)
    elif reader == BACKGROUND and (not path or (path.suffix in (".h5", ".hdf5") and name.startswith(BACKGROUND))):
        title = f"the background model {path.name}" if path else "the packaged background model (1.1 h of LibriSpeech)"
        return source | {"title": title, "model": str(path or "packaged")}
    elif not path:
        return source | {"missing": f"{published['title']} is not at hand. {locate.how_to_get(reader, settings)}"}
    else:
        listing = _read(reader, path, experiment, sample=not entry["path"])
    if not listing.utterances and not listing.problems:
        raise UserError(
            f"{path} holds no recordings" + (f" named like those of {published['title']}" if published else "")
        )
    if listing.problems or any(checks.listing_problems(listing.utterances, _labelled(name, reader))):
        examine(name, reader, listing, nj, work)  # raises these problems together with those of the audio
    files = datadir.render(listing.utterances)
    for file in datadir.FILES:
        if file in files:
            work.write(f"data/{name}/{file}", files[file])
        else:
            work.remove(f"data/{name}/{file}")
    log.info("data/%s: %d recordings from %s", name, len(listing.utterances), path or "the synthesiser")
    return source | {
        "notes": listing.notes,
        "lists": {str(path): file_state(path) for path in listing.sources},
        "command_folder": next((u.command_folder for u in listing.utterances if u.command_folder), ""),
    }


def _locate(name: str, experiment: Experiment) -> Path | None:
    """A recipe downloads its own corpus, and only when it has no other."""
    settings = experiment.settings
    if name == experiment.recipe.get("download") and not any(
        locate.find(other, settings) for other in experiment.recipe["corpora"]
    ):
        return locate.fetch(name, settings)
    return locate.find(name, settings)


def _read(reader: str, path: Path, experiment: Experiment, sample: bool) -> Listing:
    if reader == "custom":
        return custom.read(path, experiment.settings["labels"], experiment.allow_pipes)
    if reader == BACKGROUND:
        listing = background.read(path, experiment.allow_pipes)
        if sample:
            listing.utterances = background.sample_hours(
                listing.utterances, experiment.settings[BACKGROUND]["hours"], experiment.seed
            )
        return listing
    if not path.is_dir():
        raise UserError(f"{path} is not a folder; unpack the corpus first, or use the custom recipe for a table")
    listing = import_module(f"emofactor.corpora.{reader}").read(path)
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
        work.write(file := f"data/{name}/wav/{key}.wav", content)
        listing.utterances.append(Utterance(key, str(work.root / file), speaker, emotion))
    return listing


def _labelled(name: str, reader: str) -> bool:
    return reader not in (BACKGROUND, "commonvoice") and name != BACKGROUND


def examine(name: str, reader: str, listing: Listing, nj: int, work: WorkDir | None) -> list[Utterance]:
    """The surveyed utterances; or an error with every problem of the list, the audio and the classes."""
    utterances, unusable = survey(name, listing.utterances, nj, work)
    problems = [*listing.problems, *checks.listing_problems(utterances, _labelled(name, reader)), *unusable]
    if reader == "custom":
        problems += checks.twin_problems(utterances)
        problems += checks.training_problems(utterances) if name != "test" else []
    raise_all(f"the corpus '{name}' has {len(problems)} problem(s)", problems)
    return utterances


def load(experiment: Experiment, work: WorkDir, nj: int) -> dict[str, Corpus]:
    corpora, errors = {}, []
    for name in experiment.corpora:
        try:
            corpora[name] = _load_one(name, experiment, work, nj)
        except UserError as error:
            errors.append(str(error))
    if errors:
        raise UserError("\n".join(errors))
    return corpora


def _load_one(name: str, experiment: Experiment, work: WorkDir, nj: int) -> Corpus:
    source, folder, reader = (
        work.recall(f"source-{name}") or {},
        work.root / "data" / name,
        experiment.corpora[name]["reader"],
    )
    has_audio = not source.get("missing") and not source.get("model")
    lists_changed = any(file_state(path) != state for path, state in source.get("lists", {}).items())
    if (
        source.get("request") != _request(name, experiment)
        or lists_changed
        or (has_audio and not datadir.is_datadir(folder))
    ):
        raise UserError(f"data/{name}, from stage 0, is missing or outdated; run again with --stage 0")
    model = str(PACKAGED_BACKGROUND) if source.get("model") == "packaged" else source.get("model", "")
    corpus = Corpus(name, source["title"], credit=source["credit"], missing=source.get("missing", ""), model=model)
    if has_audio:
        listing = datadir.read(folder, experiment.allow_pipes, source["command_folder"])
        corpus.utterances = Selection(examine(name, reader, listing, nj, work))
        published = experiment.settings["corpora"].get(reader)
        differences = checks.differences_from_published(corpus.utterances.utterances, published) if published else []
        corpus.notes, corpus.lists = source["notes"] + differences, list(source["lists"])
    return corpus
