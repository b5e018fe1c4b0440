"""A frozen pretrained speech encoder: the mean and spread over time of each of its layers."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu, layer_norm
from torch.nn.utils.rnn import pad_sequence

from emofactor.arrays import Array, Settings
from emofactor.audio import RATE
from emofactor.errors import UserError
from emofactor.features.encoder_source import local_folder

WINDOW_SECONDS = 30  # Whisper's positions end here
BATCH_SECONDS = {"cuda": 240, "cpu": 0}  # one window already fills a core
_LOADING = threading.Lock()


def extract(signals: Iterable[Array], settings: Settings) -> list[Array]:
    with _LOADING:
        encoder = _load(settings["model"], settings["revision"], settings["depth"])
    torch.set_num_threads(1)  # the jobs are the threads
    windows = [
        (row, window)
        for row, signal in enumerate(signals)
        for window in np.array_split(signal, -(-len(signal) // (WINDOW_SECONDS * RATE)))
    ]
    sums: dict[int, list[Array]] = {row: [] for row, _ in windows}
    for batch in _batches(windows, BATCH_SECONDS[encoder.device.type] * RATE):
        for (row, _), moments in zip(batch, encoder.moments([window for _, window in batch]), strict=True):
            sums[row].append(moments)
    return [_pooled(np.array(parts, np.float64).sum(axis=0)) for parts in sums.values()]


def _pooled(moments: Array) -> Array:
    """Layer after layer, its mean and its standard deviation."""
    count, first, second = moments
    mean = first / count
    return np.hstack([mean, np.sqrt(np.maximum(second / count - mean**2, 0))]).astype(np.float32).ravel()


def _batches(windows: list[tuple[int, Array]], samples: int) -> Iterator[list[tuple[int, Array]]]:
    """Windows of similar length together, so that little is padded."""
    waiting = sorted(windows, key=lambda entry: -len(entry[1]))
    while waiting:
        size = max(1, samples // len(waiting[0][1]))
        yield waiting[:size]
        waiting = waiting[size:]


class Encoder:
    """Convolutions see one window at a time and attention never sees padding, so a batch changes no result."""

    def __init__(self, folder: str, depth: float) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.preprocess = transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
        model, report = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        if missing := [
            name for name in report["missing_keys"] if not name.startswith(("decoder", "masked_spec_embed"))
        ]:
            raise ValueError(f"its weights lack {min(missing)}")
        self.whisper = model.config.model_type == "whisper"
        stack = model.encoder
        stack.layers = stack.layers[: max(1, round(depth * len(stack.layers)))]
        self.model = (stack if self.whisper else model).to(self.device).eval()
        self._seen = threading.local()
        stack.layers[0].register_forward_pre_hook(lambda _, inputs: self._seen.layers.append(inputs[0]))
        for layer in stack.layers:
            layer.register_forward_hook(
                lambda _, __, out: self._seen.layers.append(out[0] if isinstance(out, tuple) else out)
            )

    @torch.inference_mode()
    def moments(self, windows: list[Array]) -> Array:
        """Count, sum and sum of squares over time of each normalised layer: (window, 3, layer, unit)."""
        embedded = [self._embed(window) for window in windows]
        hidden = pad_sequence(embedded, batch_first=True)
        present = pad_sequence(
            [frames.new_ones(len(frames), dtype=torch.bool) for frames in embedded], batch_first=True
        )
        self._seen.layers = []
        if self.whisper:  # its own forward() insists on 30 s
            mask = torch.where(present, 0.0, torch.finfo(hidden.dtype).min)[:, None, None].expand(
                -1, 1, hidden.shape[1], -1
            )
            for layer in self.model.layers:
                hidden = layer(hidden, mask)
        else:
            self.model.encoder(hidden, attention_mask=present)
        sums = []
        while self._seen.layers:
            frames = layer_norm(self._seen.layers.pop(0), hidden.shape[-1:]) * present[..., None]
            first = frames.sum(1)
            sums.append(torch.stack([present.sum(1, keepdim=True).expand_as(first), first, frames.square().sum(1)], 1))
        return torch.stack(sums, 2).cpu().numpy()

    def _embed(self, window: Array) -> torch.Tensor:
        """What the first transformer layer is built from, (frame, unit)."""
        inputs = self.preprocess(window, sampling_rate=RATE, padding="longest", return_tensors="pt").to(self.device)
        if self.whisper:
            frames = gelu(self.model.conv2(gelu(self.model.conv1(inputs["input_features"]))))[0].T
            return frames + self.model.embed_positions.weight[: len(frames)]
        projected = self.model.feature_projection(self.model.feature_extractor(inputs["input_values"]).transpose(1, 2))
        return (projected[0] if isinstance(projected, tuple) else projected)[0]


@cache
def _load(model: str, revision: str, depth: float) -> Encoder:
    try:
        return Encoder(str(local_folder(model, revision)), depth)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f"the encoder '{model}' cannot be loaded: {error}") from error
