"""Speech emotion recognition by factor analysis.

>>> model = emofactor.load_model("general")
>>> model.predict("call.wav").emotion
"""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING

from emofactor.util.errors import BadAudioError, UserError
from emofactor.util.platforms import refuse_windows

if TYPE_CHECKING:
    from emofactor.inference.model import ChannelsError, Model, NoSpeechError, Prediction, Profile, Segment, Stream

# Unless told before they load, onnxruntime reports its use to Microsoft, and the hub's client to Hugging Face.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.3.0.dev0"
__all__ = [
    "BadAudioError",
    "ChannelsError",
    "Model",
    "NoSpeechError",
    "Prediction",
    "Profile",
    "Segment",
    "Stream",
    "UserError",
    "load_model",
]


def load_model(path: str | os.PathLike[str], threads: int | None = None) -> Model:
    """Open "general", or a model that a recipe saved. Raises UserError if the file is not one.

    `predict_many` and `embed` work on `threads` recordings at once; by default, on one for each core.
    """
    refuse_windows()
    from emofactor.inference.model import Model

    return Model(path, threads)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> type:
        """These are imported on first use, so that importing the package loads no numerical library."""
        if name not in __all__:
            raise AttributeError(f"module 'emofactor' has no attribute '{name}'")
        refuse_windows()
        return getattr(import_module("emofactor.inference.model"), name)
