"""Where the scripts and conf/ are: inside an installed package, or at the top of a checkout; and the cache."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]
CONF = ROOT / "conf"
PACKAGED_BACKGROUND = PACKAGE / "background.h5"


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "emofactor"
