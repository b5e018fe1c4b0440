"""Class-balanced ridge regression onto the labels."""

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.backends.linear import balancing_weights, score

__all__ = ["fit", "score"]

MAX_DIRECT = 6_000  # the side of the largest Gram matrix; past it, an iterative solver builds none


def fit(vectors: Array, labels: Array, settings: Settings, seed: int) -> Tree:
    from scipy.linalg import solve
    from scipy.sparse.linalg import lsqr

    weights, targets = balancing_weights(labels).astype(np.float32), np.eye(labels.max() + 1, dtype=np.float32)[labels]
    centre, prior, roots = weights @ vectors / len(labels), 1 / targets.shape[1], np.sqrt(weights)[:, None]
    design, targets = vectors - centre, roots * (targets - prior)
    design *= roots
    # Relative to a vector's mean squared length, so that one setting serves every front end.
    penalty = max(settings["penalty"], 1e-4) * float(np.einsum("nd,nd->n", design, design).mean()) + 1e-9
    if min(design.shape) > MAX_DIRECT:
        solution = np.column_stack(
            [lsqr(design, target, np.sqrt(penalty), atol=1e-5, btol=1e-5)[0] for target in targets.T]
        )
    else:
        wide = design.shape[1] > len(design)
        gram = design @ design.T if wide else design.T @ design
        gram[np.diag_indices_from(gram)] += penalty
        solution = solve(
            gram.T, targets if wide else design.T @ targets, assume_a="pos", overwrite_a=True, check_finite=False
        )
        solution = design.T @ solution if wide else solution
    return {"weights": solution, "bias": prior - centre @ solution}
