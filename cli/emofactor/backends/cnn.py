"""Two convolutions along the vector, each with ReLU and stride 2, then dropout and a linear layer. Trained by torch."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from emofactor.backends import Backend
from emofactor.models.examples import Examples
from emofactor.util.arrays import Array
from emofactor.util.component import Amount, Integer

KERNEL = 5
STRIDE = 2
BATCH = 64
DROPOUT = 0.3
LEARNING_RATE = 2e-3


@dataclass(frozen=True)
class Network:
    first: Array  # (channel, 1, tap)
    first_bias: Array
    second: Array  # (channel, channel, tap)
    second_bias: Array
    weights: Array
    bias: Array

    def score(self, vectors: Array) -> Array:
        hidden = _convolved(vectors[:, None], self.first, self.first_bias)
        hidden = _convolved(hidden, self.second, self.second_bias)
        return hidden.reshape(len(vectors), -1) @ self.weights + self.bias


def _convolved(hidden: Array, kernel: Array, bias: Array) -> Array:
    padded = np.pad(hidden, ((0, 0), (0, 0), (KERNEL // 2, KERNEL // 2)))
    windows = sliding_window_view(padded, KERNEL, axis=2)[:, :, ::STRIDE]
    return np.maximum(np.einsum("nitk,oik->not", windows, kernel, optimize=True) + bias[:, None], 0)


class Cnn(Backend):
    scorer: ClassVar[type] = Network
    extra: ClassVar[str] = "neural"
    needs: ClassVar[tuple[str, ...]] = ("torch",)
    channels: Annotated[Integer, Field(ge=1, le=1000)]
    penalty: Amount
    epochs: Annotated[Integer, Field(ge=1, le=10_000)]

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Network:
        import torch
        from torch.nn.functional import conv1d, cross_entropy

        torch.set_num_threads(1)
        rng = np.random.default_rng(seed)  # torch's own generator is shared by threads
        width = self.channels * -(-vectors.shape[1] // STRIDE**2)
        start = Network(
            first=rng.normal(0, KERNEL**-0.5, (self.channels, 1, KERNEL)),
            first_bias=np.zeros(self.channels),
            second=rng.normal(0, (self.channels * KERNEL) ** -0.5, (self.channels, self.channels, KERNEL)),
            second_bias=np.zeros(self.channels),
            weights=np.zeros((width, examples.class_count)),
            bias=np.zeros(examples.class_count),
        )
        tensors = [torch.tensor(values, dtype=torch.float32, requires_grad=True) for values in vars(start).values()]
        network = Network(*tensors)
        optimiser = torch.optim.Adam(tensors, lr=LEARNING_RATE, weight_decay=self.penalty)
        inputs = torch.tensor(vectors[:, None], dtype=torch.float32)
        targets = torch.tensor(examples.labels)
        for _ in range(self.epochs):
            for batch in torch.tensor(rng.permutation(len(targets))).split(BATCH):
                hidden = conv1d(inputs[batch], network.first, network.first_bias, STRIDE, KERNEL // 2).relu()
                hidden = conv1d(hidden, network.second, network.second_bias, STRIDE, KERNEL // 2).relu()
                kept = torch.tensor(rng.random((len(batch), width), np.float32) >= DROPOUT) / (1 - DROPOUT)
                scores = (hidden.flatten(1) * kept) @ network.weights + network.bias
                optimiser.zero_grad()
                cross_entropy(scores, targets[batch]).backward()
                optimiser.step()
        return Network(*(tensor.detach().numpy() for tensor in tensors))
