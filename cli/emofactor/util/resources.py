"""Where the toolkit's files are: scripts, conf/, packaged models, and the user's cache."""

import os
from pathlib import Path

from emofactor.util.errors import unknown

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]  # installed, or in a checkout
PACKAGED_MODELS = ("general", "general-large")
CONF = ROOT / "conf"
PACKAGED_BACKGROUND = PACKAGE / "packaged" / "background.h5"


def recipe_file(which: str, name: str = "recipe.yaml", strict: bool = True) -> Path:
    """A file of a recipe. `which` is the name of a stock recipe, a recipe's folder, or a file in that folder.

    Without `strict`, `which` is taken for a stock recipe's name, and the file need not exist.
    """
    stock = ROOT / "recipes" / which / name
    if not strict or ("/" not in which and stock.is_file()):
        return stock
    path = Path(which).absolute()
    folder = path.parent if path.is_file() else path
    if not (folder / name).is_file():
        raise unknown("recipe", which, (script.parent.name for script in (ROOT / "recipes").glob("*/run.sh")))
    return (folder / name).resolve()


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "emofactor"


def weights_folder() -> Path:
    """Where the pretrained networks are kept. A machine without a network gets a copy of it."""
    return Path(os.environ.get("EMOFACTOR_WEIGHTS") or user_cache() / "weights")


def model_file(name: str | os.PathLike[str], packaged: bool = False) -> Path:
    """The file of a model, given as a path or a packaged model's name. A file of that name wins, unless `packaged`."""
    if packaged or (str(name) in PACKAGED_MODELS and not Path(name).is_file()):
        return PACKAGE / "packaged" / f"{name}.h5"
    return Path(name)
