"""Finding a corpus by its name, and saying how to get one that is missing."""

import os
from pathlib import Path

from emofactor.arrays import Settings
from emofactor.errors import UserError
from emofactor.resources import ROOT, user_cache


def download_cache() -> Path:
    return user_cache() / "corpora"


def find(name: str, settings: Settings) -> Path | None:
    listed = [Path(folder) for folder in os.environ.get("EMOFACTOR_CORPORA", "").split(os.pathsep) if folder]
    configured = [ROOT / os.path.expanduser(folder) for folder in settings["corpus_folders"]]
    names = {name, *map(str.lower, settings["corpora"][name]["also_named"])}
    for folder in filter(Path.is_dir, [*listed, *configured, download_cache()]):
        for path in sorted(folder.iterdir()):
            if path.name.lower() in names and path.is_dir() and any(path.iterdir()):
                return path.resolve()
    return None


def how_to_get(name: str, settings: Settings) -> str:
    corpus = settings["corpora"][name]
    source = f"Download {corpus['url']}" if corpus["url"] else corpus["obtain"]
    return (
        f"{source}, and unpack it into a folder named '{name}' inside a folder listed in EMOFACTOR_CORPORA,"
        " or pass it with --corpus"
    )


def fetch(name: str, settings: Settings) -> Path:
    from emofactor.corpora.download import download

    corpus, target = settings["corpora"][name], download_cache() / name
    try:
        download(corpus, target)
    except (OSError, UserError) as error:  # the errors of requests are OSErrors
        cause = error if isinstance(error, UserError) else getattr(error, "strerror", None) or type(error).__name__
        raise UserError(
            f"{corpus['title']} was not found, and its download failed: {cause}.\n{how_to_get(name, settings)}.\n"
            f"It is also found if you unpack it into {target}"
        ) from error
    return target
