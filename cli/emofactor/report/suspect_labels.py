"""The recordings whose labels the held-out scores doubt most."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emofactor.data.utterance import CLEAN, Utterance
from emofactor.evaluation import suspects
from emofactor.report.outcome import Outcome
from emofactor.report.table import Table
from emofactor.util.arrays import Settings

SHOWN = 15


def judge_among(outcomes: list[Outcome]) -> Outcome | None:
    """The best row without speaker normalisation, if the task is one corpus's emotions as they were recorded."""
    task = outcomes[0].task
    if task.target != "emotion" or task.condition != CLEAN or "-to-" in task.name:
        return None
    return max((o for o in outcomes if o.norm == "none"), key=lambda o: o.figures["uar"], default=None)


class SuspectLabels:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.file = outcome, f"tables/{outcome.task.name}-suspects.csv"
        _, first, places, counts = np.unique_all(outcome.trials.recordings)
        scores = np.full((len(first), len(outcome.classes)), -np.inf)
        np.logaddexp.at(scores, places, outcome.log_probabilities)
        scores -= np.log(counts)[:, None]  # a recording of several splits gets its mean scores
        ranked = suspects.ranked(scores, outcome.reference[first])
        self.ranked = [
            (outcome.utterances[first[row]], outcome.classes[suggested], float(log_odds))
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
            "",
            f"Suspect labels, by {self.outcome.label}",
            ["speaker", "label", "suggested", "log odds", "recording"],
            [[u.speaker, u.emotion, suggested, f"{log_odds:.1f}", u.where] for u, suggested, log_odds in shown],
            [
                f"Models that never trained on the recording prefer another class for {self.doubted} of"
                f" {len(self.ranked)}. {self.file} ranks them all.",
                "Listen before you change a label: the model may be the one that is wrong."
                " Labels changed to agree with a model raise its figures.",
            ],
            links={u.where: _address(u) for u, _, _ in shown if not u.command_folder},
        )


def _address(u: Utterance) -> str:
    span = f"#t={u.start:.3f}" + ("" if u.end is None else f",{u.end:.3f}")
    return Path(u.path).absolute().as_uri() + span * bool(u.start or u.end)
