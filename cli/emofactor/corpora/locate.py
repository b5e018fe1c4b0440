"""Finding a corpus by its name, and saying how to get one that is missing."""

import os
from pathlib import Path
from typing import Annotated

from emofactor.util.component import Amount, Count, Listed, Name, Names, Section
from emofactor.util.errors import UserError
from emofactor.util.resources import ROOT, user_cache


class Published(Section):
    """An entry of conf/corpora.yaml, which describes the fields."""

    title: str
    credit: str
    reader: Name
    language: Name
    packaged: bool
    women: str = ""
    also_named: Names
    url: str
    bytes: Count
    md5: str
    obtain: str
    recordings: dict[str, Count]
    seconds: Amount


class Catalogue(Section):
    corpus_folders: Annotated[tuple[str, ...], Listed]
    corpora: dict[str, Published]


def download_cache() -> Path:
    return user_cache() / "corpora"


def find(name: str, settings: Catalogue) -> Path | None:
    """The corpus's folder: in EMOFACTOR_CORPORA, else in a configured folder, else among the downloads."""
    listed = [Path(folder) for folder in os.environ.get("EMOFACTOR_CORPORA", "").split(os.pathsep) if folder]
    configured = [ROOT / os.path.expanduser(folder) for folder in settings.corpus_folders]
    names = {name, *settings.corpora[name].also_named}
    for folder in filter(Path.is_dir, [*listed, *configured, download_cache()]):
        for path in sorted(folder.iterdir()):
            if path.name.lower() in names and path.is_dir() and any(path.iterdir()):
                return path.resolve()
    return None


def how_to_get(name: str, settings: Catalogue) -> str:
    corpus = settings.corpora[name]
    source = f"Download {corpus.url}" if corpus.url else corpus.obtain
    return (
        f"{source}, and unpack it into a folder named '{name}' inside a folder listed in EMOFACTOR_CORPORA,"
        " or pass it with --corpus"
    )


def fetch(name: str, settings: Catalogue) -> Path:
    from emofactor.corpora.download import download

    corpus = settings.corpora[name]
    target = download_cache() / name
    try:
        download(corpus.url, corpus.bytes, corpus.md5, target)
    except (OSError, UserError) as error:  # the errors of requests are OSErrors
        cause = str(error) if isinstance(error, UserError) else (error.strerror or type(error).__name__)
        raise UserError(
            f"{corpus.title} was not found, and its download failed: {cause}.\n{how_to_get(name, settings)}.\n"
            f"It is also found if you unpack it into {target}"
        ) from error
    return target
