"""Emotion factors (Desplanques and Demuynck, eq. 3)."""

from typing import ClassVar

from emofactor.models.emotion_space import joint_speaker_offset, without_speaker
from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation, Units
from emofactor.util.arrays import Array
from emofactor.util.component import Amount, Share


class EmotionFactors(Representation):
    learns: ClassVar[str] = "emotion-space"
    subspaces: ClassVar[tuple[str, ...]] = ("eigenvoices", "emotion_matrix")
    on_background: ClassVar[bool] = True
    by_speaker: ClassVar[bool] = True
    neutral_shift: bool
    relevance: Amount
    enrolment_weight: Share = 1.0
    joint: bool = False
    frame_weight: Share = 1.0  # in a joint estimate: neighbouring frames overlap, so each is worth less than one
    residual_relevance: Amount = 0.0
    joint_speaker: bool = False

    def vectors(self, fitted: Fitted, stats: Stats, speaker: Stats, units: Units | None = None) -> Array:
        eigenvoices = fitted.subspaces["eigenvoices"]
        emotions = fitted.subspaces["emotion_matrix"]
        if self.joint_speaker:
            compensated = stats.around(joint_speaker_offset(stats, eigenvoices, emotions))
        else:
            compensated = without_speaker(stats, speaker, eigenvoices, self.residual_relevance)
        return emotions.factors(compensated.pool(units) if units else compensated)

    def alone(self, fitted: Fitted, stats: Stats) -> Array:
        """Speaker factors of one recording would take up part of its emotion, unless both are estimated together."""
        if not self.joint:
            return _in_two_steps(fitted, stats, stats)
        weighted = Stats(stats.zero * self.frame_weight, stats.first * self.frame_weight)
        return fitted.side_by_side.factors(weighted)[:, fitted.subspaces["eigenvoices"].rank :]

    def enrolled(self, fitted: Fitted, stats: Stats, speaker: Stats) -> Array:
        """Part of the way from the recording's own factors: on another corpus, the whole way makes too much neutral."""
        alone = self.alone(fitted, stats)
        return alone + self.enrolment_weight * (_in_two_steps(fitted, stats, speaker) - alone)


def _in_two_steps(fitted: Fitted, stats: Stats, speaker: Stats) -> Array:
    """Eqs. 2 and 3. Where a recording is much of what is known of its speaker, a residual would take its emotion."""
    compensated = without_speaker(stats, speaker, fitted.subspaces["eigenvoices"])
    return fitted.subspaces["emotion_matrix"].factors(compensated)
