"""Where the scripts and conf/ are: inside an installed package, or at the top of a checkout; and the cache."""

import os
from pathlib import Path

from emofactor.util.errors import unknown

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]
PACKAGED_MODELS = ("general",)
CONF = ROOT / "conf"
PACKAGED_BACKGROUND = PACKAGE / "packaged" / "background.h5"


def recipe_file(which: str, name: str = "recipe.yaml", strict: bool = True) -> Path:
    """A file of a recipe, which is given by its name, its folder or a file in that folder."""
    stock, path = ROOT / "recipes" / which / name, Path(which).absolute()
    own = (path.parent if path.is_file() else path) / name
    if not strict or ("/" not in which and stock.is_file()):
        return stock
    if not own.is_file():
        raise unknown("recipe", which, (script.parent.name for script in (ROOT / "recipes").glob("*/run.sh")))
    return own.resolve()


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "emofactor"


def weights_folder() -> Path:
    """Where the pretrained networks are kept. A machine without a network gets a copy of it."""
    return Path(os.environ.get("EMOFACTOR_WEIGHTS") or user_cache() / "weights")


def model_file(name: str | os.PathLike[str], packaged: bool = False) -> Path:
    """A model's file, or the name of a packaged one. A file of that name comes first."""
    own, stock = Path(name), PACKAGE / "packaged" / f"{name}.h5"
    return stock if packaged or (not own.is_file() and str(name) in PACKAGED_MODELS) else own
