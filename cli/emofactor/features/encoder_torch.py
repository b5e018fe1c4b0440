"""Encoders of the wav2vec 2.0 family, on torch."""

import threading

import torch
import transformers
from torch.nn.functional import layer_norm
from torch.nn.utils.rnn import pad_sequence

from emofactor.audio import RATE
from emofactor.features.encoder_source import layers_at
from emofactor.util.arrays import Array

BATCH_SECONDS = {"cuda": 240, "cpu": 0}  # one window already fills a core


class Wav2Vec2:
    """Convolutions see one window at a time and attention never sees padding, so a batch changes no result."""

    def __init__(self, folder: str, depth: float) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.batch_seconds = BATCH_SECONDS[self.device.type]
        self.preprocess = transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
        model, report = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        missing = [name for name in report["missing_keys"] if not name.startswith("masked_spec_embed")]
        if missing:
            raise ValueError(f"its weights lack {min(missing)}")
        stack = model.encoder
        stack.layers = stack.layers[: layers_at(depth, len(stack.layers))]
        self.model = model.to(self.device).eval()
        self._seen = threading.local()  # hooks collect each layer's frames here, for each thread apart
        stack.layers[0].register_forward_pre_hook(lambda _, inputs: self._seen.layers.append(inputs[0]))
        for layer in stack.layers:
            layer.register_forward_hook(lambda _, inputs, output: self._seen.layers.append(_frames_of(output)))

    @torch.inference_mode()
    def moments(self, windows: list[Array]) -> Array:
        """Count, sum and sum of squares over time of each normalised layer: (window, 3, layer, unit)."""
        torch.set_num_threads(1)  # emofactor runs one job on each thread
        embedded = [self._embed(window) for window in windows]
        hidden = pad_sequence(embedded, batch_first=True)
        present = pad_sequence(
            [frames.new_ones(len(frames), dtype=torch.bool) for frames in embedded], batch_first=True
        )
        self._seen.layers = []
        self.model.encoder(hidden, attention_mask=present)
        sums = []
        while self._seen.layers:
            frames = layer_norm(self._seen.layers.pop(0), hidden.shape[-1:]) * present[..., None]
            total = frames.sum(1)
            count = present.sum(1, keepdim=True).expand_as(total)
            sums.append(torch.stack([count, total, frames.square().sum(1)], 1))
        return torch.stack(sums, 2).cpu().numpy()

    def _embed(self, window: Array) -> torch.Tensor:
        """The frames that the transformer takes, (frame, unit)."""
        inputs = self.preprocess(window, sampling_rate=RATE, padding="longest", return_tensors="pt").to(self.device)
        convolved = self.model.feature_extractor(inputs["input_values"]).transpose(1, 2)
        return _frames_of(self.model.feature_projection(convolved))[0]


def _frames_of(output: torch.Tensor | tuple[torch.Tensor, ...]) -> torch.Tensor:
    """Some modules return their frames alone, and others as the first of several results."""
    return output[0] if isinstance(output, tuple) else output
