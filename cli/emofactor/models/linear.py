"""An affine map from vectors to scores."""

from dataclasses import dataclass

from emofactor.util.arrays import Array


@dataclass(frozen=True)
class Linear:
    weights: Array  # (column, output)
    bias: Array  # (output,)

    def score(self, vectors: Array) -> Array:
        return vectors @ self.weights + self.bias
