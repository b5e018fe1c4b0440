"""Speech emotion recognition by factor analysis.

>>> model = emofactor.load_model("general")
>>> model.predict("call.wav").emotion
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from emofactor.util.errors import UserError

if TYPE_CHECKING:
    from emofactor.inference.model import Model

# Unless told before they load, onnxruntime reports its use to Microsoft, and the hub's client to Hugging Face.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.3.0.dev0"
__all__ = ["UserError", "load_model"]


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open "general", or a model that a recipe saved. Raises UserError if the file is not one."""
    from emofactor.inference.model import Model  # importing the package loads no numerical library

    return Model(path)
