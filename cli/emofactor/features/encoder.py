"""A frozen pretrained speech encoder: the mean and spread over time of each of its layers."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from pydantic import Field

from emofactor.audio import RATE
from emofactor.data.files import resolve
from emofactor.features import FrontEnd
from emofactor.features.encoder_source import Pinned, local_folder, pin
from emofactor.util.arrays import Array
from emofactor.util.component import Share
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state

WINDOW_SECONDS = 30  # Whisper's positions end here
_LOADING = threading.Lock()


class Window(NamedTuple):
    row: int  # of its signal
    samples: Array


class Network(Protocol):
    batch_seconds: int

    def moments(self, windows: list[Array]) -> Array:
        """Count, sum and sum of squares over time of each normalised layer: (window, 3, layer, unit)."""


class Encoder(FrontEnd):
    threads: ClassVar[bool] = True
    model: str
    revision: str
    depth: Annotated[Share, Field(ge=0.01)]

    def extract(self, signals: Iterable[Array]) -> list[Array]:
        with _LOADING:
            encoder = _load(self.model, self.revision, self.depth)
        windows = [
            Window(row, samples)
            for row, signal in enumerate(signals)
            for samples in np.array_split(signal, -(-len(signal) // (WINDOW_SECONDS * RATE)))
        ]
        sums: dict[int, list[Array]] = {window.row: [] for window in windows}
        for batch in _batches(windows, encoder.batch_seconds * RATE):
            batch_moments = encoder.moments([window.samples for window in batch])
            for window, moments in zip(batch, batch_moments, strict=True):
                sums[window.row].append(moments)
        return [_pooled(np.array(parts, np.float64).sum(axis=0)) for parts in sums.values()]

    def fetch(self) -> None:
        with _LOADING:
            _load(self.model, self.revision, self.depth)

    def width(self) -> int:
        return 30_000

    def portable_columns(self, width: int) -> Array:
        """The layers' means. Their spreads add nothing across corpora."""
        units = _load(self.model, self.revision, self.depth).moments([np.ones(RATE, np.float32)]).shape[-1]
        return np.flatnonzero(np.arange(width) // units % 2 == 0)

    def anchored(self, folder: Path) -> Self:
        local = resolve(self.model, folder)
        return self.model_copy(update={"model": local}) if Path(local).is_dir() else self

    def pinned(self) -> Self:
        model, revision = _pin(self.model, self.revision, tuple(map(file_state, self.files())))
        return self.model_copy(update={"model": model, "revision": revision})

    def files(self) -> list[Path]:
        return sorted(Path(self.model).iterdir()) if Path(self.model).is_dir() else []

    def credit(self) -> str:
        return f"encoder: {self.model} at {self.revision}"


@cache
def _pin(model: str, revision: str, states: tuple[str, ...]) -> tuple[str, str]:
    return pin(model, revision)  # for a folder, this hashes its files


def _pooled(moments: Array) -> Array:
    """Layer after layer, its mean and its standard deviation."""
    count, first, second = moments
    mean = first / count
    deviation = np.sqrt(np.maximum(second / count - mean**2, 0))
    return np.hstack([mean, deviation]).astype(np.float32).ravel()


def _batches(windows: list[Window], samples: int) -> Iterator[list[Window]]:
    """Windows of similar length together, so that little is padded."""
    waiting = sorted(windows, key=lambda window: -len(window.samples))
    while waiting:
        size = max(1, samples // len(waiting[0].samples))
        yield waiting[:size]
        waiting = waiting[size:]


@cache
def _load(model: str, revision: str, depth: float) -> Network:
    from emofactor.features import encoder_weights
    from emofactor.features.onnx_encoder import OnnxEncoder

    if not revision:
        model, revision = pin(model, revision)
    encoder = Pinned(model, revision, depth)
    if encoder_weights.is_convertible(encoder):
        on_gpu = encoder_weights.runs_on_gpu(encoder)
        return OnnxEncoder(encoder_weights.fetch(encoder, quantised=not on_gpu), cuda=on_gpu)
    if not find_spec("torch") or not find_spec("transformers"):
        raise UserError(f"the encoder '{model}' needs the neural extra: pip install '.[neural]' in the checkout")
    from emofactor.features.encoder_torch import Wav2Vec2

    try:
        return Wav2Vec2(str(local_folder(model, revision)), depth)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f"the encoder '{model}' cannot be loaded: {error}") from error
