"""Front ends. Each has extract(signals, settings): frames, or one vector, for each conditioned signal."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from emofactor.errors import unknown

AUDIO_TYPES = ("cepstra", "encoder", "functionals", "smile")
# type of front end or back end -> (extra, the modules that it needs)
EXTRAS = {
    "encoder": ("neural", ("torch", "transformers")),
    "cnn": ("neural", ("torch",)),
    "smile": ("smile", ("opensmile",)),
}


def front_end(name: str) -> ModuleType:
    if name not in AUDIO_TYPES:
        raise unknown("front end", name, AUDIO_TYPES)
    return import_module(f"{__name__}.{name}")


def missing_extra(name: str) -> str:
    """What to install for a type of front end or back end; empty if nothing."""
    extra, modules = EXTRAS.get(name, ("", ()))
    return "" if all(map(find_spec, modules)) else f"needs the {extra} extra: pip install '.[{extra}]' in the checkout"
