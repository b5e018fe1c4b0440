"""Two convolutions along the vector, each with ReLU and stride 2, then dropout and a linear layer. Trained by torch."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from emofactor.backends import Backend, linear
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Amount, Integer

KERNEL, STRIDE, BATCH, DROPOUT = 5, 2, 64, 0.3


class Cnn(Backend):
    extra: ClassVar[str] = "neural"
    needs: ClassVar[tuple[str, ...]] = ("torch",)
    channels: Annotated[Integer, Field(ge=1, le=1000)]
    penalty: Amount
    epochs: Annotated[Integer, Field(ge=1, le=10_000)]

    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        import torch
        from torch.nn.functional import conv1d, cross_entropy

        torch.set_num_threads(1)
        rng, channels = np.random.default_rng(seed), self.channels  # torch's own generator is shared by threads
        width, classes = channels * -(-vectors.shape[1] // STRIDE**2), labels.max() + 1
        start = {
            "first": rng.normal(0, KERNEL**-0.5, (channels, 1, KERNEL)),
            "first_bias": np.zeros(channels),
            "second": rng.normal(0, (channels * KERNEL) ** -0.5, (channels, channels, KERNEL)),
            "second_bias": np.zeros(channels),
            "weights": np.zeros((width, classes)),
            "bias": np.zeros(classes),
        }
        network = {
            name: torch.tensor(values, dtype=torch.float32, requires_grad=True) for name, values in start.items()
        }
        optimiser = torch.optim.Adam(network.values(), lr=2e-3, weight_decay=self.penalty)
        inputs, targets = torch.tensor(vectors[:, None], dtype=torch.float32), torch.tensor(labels)
        for _ in range(self.epochs):
            for batch in torch.tensor(rng.permutation(len(labels))).split(BATCH):
                hidden = inputs[batch]
                for layer in ("first", "second"):
                    hidden = conv1d(hidden, network[layer], network[f"{layer}_bias"], STRIDE, KERNEL // 2).relu()
                kept = torch.tensor(rng.random((len(batch), width), np.float32) >= DROPOUT) / (1 - DROPOUT)
                optimiser.zero_grad()
                cross_entropy(
                    (hidden.flatten(1) * kept) @ network["weights"] + network["bias"], targets[batch]
                ).backward()
                optimiser.step()
        return {name: values.detach().numpy() for name, values in network.items()}

    def score(self, parameters: Tree, vectors: Array) -> Array:
        hidden = vectors[:, None]
        for layer in ("first", "second"):
            padded = np.pad(hidden, ((0, 0), (0, 0), (KERNEL // 2, KERNEL // 2)))
            windows = sliding_window_view(padded, KERNEL, axis=2)[:, :, ::STRIDE]
            hidden = np.einsum("nitk,oik->not", windows, parameters[layer], optimize=True)
            hidden = np.maximum(hidden + parameters[f"{layer}_bias"][:, None], 0)
        return linear.score(parameters, hidden.reshape(len(vectors), -1))
