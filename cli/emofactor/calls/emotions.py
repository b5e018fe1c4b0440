"""Which of a model's classes are distress, and which one is calm speech."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emofactor.data.emotions import FORMS, usual_name
from emofactor.models.calibration import log_softmax, log_sum_exp
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

DISTRESSED = ("angry", "fearful", "sad", "distressed", "distress", "upset", "anxious", "worried", "crying", "negative")
CALM = ("neutral", "calm", "ok", "okay", "fine", "normal")
OTHER_SHARE = 0.01  # the prior that a calm segment is clearly of another emotion, such as happy


class Emotions(NamedTuple):
    """Columns of a model's scores."""

    names: list[str]  # of the distressed ones
    distressed: list[int]
    neutral: int

    @classmethod
    def of(cls, classes: list[str], neutral: str, model: str, added: Sequence[str] = ()) -> "Emotions":
        """`added` are the classes that a user's labels brought. The model has learnt to prefer them to its own."""
        if unclear := [name for name in added if usual_name(name) not in (*DISTRESSED, *CALM, *FORMS)]:
            raise UserError(
                f"{model} cannot measure distress: it was adapted with the label '{unclear[0]}', which may or may not"
                f" be distress. Adapt with labels of distress ({', '.join(DISTRESSED)}) and of calm ({', '.join(CALM)})"
            )
        names = [name for name in classes if usual_name(name) in DISTRESSED]
        calm = [name for name in added if name in CALM] + [name for name in (neutral, *CALM) if name in classes]
        if not names or not calm:
            raise UserError(
                f"{model} cannot measure distress: it needs the class '{neutral}' and one of angry, fearful, sad"
                f" or distressed, and has {', '.join(classes)}"
            )
        return cls(names, [classes.index(name) for name in names], classes.index(calm[0]))

    def probability(self, scores: Array) -> Array:
        """Of distress in each segment, taken alone."""
        return np.exp(log_softmax(scores))[:, self.distressed].sum(axis=1)

    def against_calm(self, log_ratios: Array) -> Array:
        """From each emotion against neutral, to each distressed one against neutral and the others."""
        others = [k for k in range(log_ratios.shape[1]) if k not in (*self.distressed, self.neutral)]
        shares = np.array([1, *(OTHER_SHARE for _ in others)])
        calm = log_sum_exp(log_ratios[:, [self.neutral, *others]] + np.log(shares / shares.sum()), axis=1)
        return log_ratios[:, self.distressed] - calm[:, None]
