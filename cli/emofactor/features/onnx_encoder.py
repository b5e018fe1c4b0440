"""A converted speech encoder on onnxruntime."""

from pathlib import Path

import numpy as np

from emofactor.features import w2v_bert, whisper
from emofactor.util.arrays import Array
from emofactor.util.networks import open_session

SPECTROGRAMS = {"whisper": whisper.log_mel, "wav2vec2-bert": w2v_bert.stacked_log_mel}  # by the graph's name


class OnnxEncoder:
    """Each window runs alone and unpadded, so its result depends on no other. Threads may share one instance."""

    batch_seconds = 0

    def __init__(self, graph: Path, cuda: bool = False) -> None:
        self.session = open_session(graph, cuda=cuda, plan_memory=False)  # windows have any length
        self.spectrogram = SPECTROGRAMS[self.session.get_modelmeta().graph_name]
        self.bands = self.session.get_inputs()[0].shape[1]

    def layers(self, window: Array) -> list[Array]:
        """The first layer's input and each layer's output, normalised in each frame: (frame, unit)."""
        return [frames[0] for frames in self.session.run(None, {"mel": self.spectrogram(window, self.bands)[None]})]

    def moments(self, windows: list[Array]) -> Array:
        """Count, sum and sum of squares over time of each normalised layer: (window, 3, layer, unit)."""
        by_window = []
        for window in windows:
            by_layer = [_moments(frames) for frames in self.layers(window)]
            by_window.append(np.stack(by_layer, axis=1))
        return np.array(by_window)


def _moments(frames: Array) -> Array:
    count = np.full_like(frames[0], len(frames))
    squares = np.einsum("tu,tu->u", frames, frames)
    return np.stack([count, frames.sum(axis=0), squares])
