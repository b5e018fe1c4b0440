"""The utterances whose labels are most likely wrong, by the scores of models that never trained on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofactor.data.utterance import CLEAN, Utterance
from emofactor.evaluation import suspects
from emofactor.report.outcome import Outcome
from emofactor.report.table import Table
from emofactor.util.arrays import Settings

SHOWN = 15


def judge_among(outcomes: list[Outcome]) -> Outcome | None:
    """The row whose scores judge the labels: the best one without speaker normalisation.

    Only a task of one corpus's emotions, on clean speech, has a judge.
    """
    task = outcomes[0].task
    if task.target != "emotion" or task.condition != CLEAN or "-to-" in task.name:
        return None
    return max((o for o in outcomes if o.norm == "none"), key=lambda o: o.figures["uar"], default=None)


class Suspect(NamedTuple):
    utterance: Utterance
    suggested: str  # the best class other than its label
    log_odds: float  # of that class against the label


class SuspectLabels:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.file = f"tables/{outcome.task.name}-suspects.csv"
        # An utterance that is tested in several splits gets its mean probabilities.
        unique = np.unique_all(outcome.trials.recordings)
        scores = np.full((len(unique.values), len(outcome.classes)), -np.inf)
        np.logaddexp.at(scores, unique.inverse_indices, outcome.log_probabilities)
        scores -= np.log(unique.counts)[:, None]
        ranked = suspects.ranked(scores, outcome.reference[unique.indices])
        self.ranked = [
            Suspect(outcome.utterances[unique.indices[row]], outcome.classes[suggested], float(log_odds))
            for row, suggested, log_odds in zip(*ranked, strict=True)
        ]
        self.doubted = int((ranked.log_odds > 0).sum())

    def record(self) -> Settings:
        row = {"task": self.outcome.task.name, "system": self.outcome.system, "speaker_norm": self.outcome.norm}
        return row | {"recordings": len(self.ranked), "doubted": self.doubted, "file": self.file}

    def lines(self) -> Iterator[list[object]]:
        yield ["rank", "utterance", "speaker", "label", "suggested", "log_odds", "path", "start", "end", "channel"]
        for rank, (u, suggested, log_odds) in enumerate(self.ranked, 1):
            opinion = [suggested, round(log_odds, 3)] if np.isfinite(log_odds) else ["", ""]
            span = [u.start, u.end] if u.start or u.end is not None else ["", ""]
            channel = "" if u.channel is None else u.channel + 1
            yield [rank, u.id, u.speaker, u.emotion, *opinion, u.path, *span, channel]

    def note(self) -> str:
        return f"Suspect labels: {self.file} ranks the recordings, the most doubtful label first."

    def table(self) -> Table:
        shown = self.ranked[: min(SHOWN, self.doubted)]
        return Table(
            name="",
            title=f"Suspect labels, by {self.outcome.label}",
            header=["speaker", "label", "suggested", "log odds", "recording"],
            rows=[[u.speaker, u.emotion, suggested, f"{log_odds:.1f}", u.where] for u, suggested, log_odds in shown],
            notes=[
                f"Models that never trained on the recording prefer another class for {self.doubted} of"
                f" {len(self.ranked)}. {self.file} ranks them all.",
                "Listen before you change a label: the model may be the one that is wrong."
                " Labels changed to agree with a model raise its figures.",
            ],
            links={u.where: _address(u) for u, _, _ in shown if not u.command_folder},
        )


def _address(u: Utterance) -> str:
    """A link with which a browser plays the utterance."""
    address = Path(u.path).absolute().as_uri()
    if u.end:
        return f"{address}#t={u.start:.3f},{u.end:.3f}"
    if u.start:
        return f"{address}#t={u.start:.3f}"
    return address
