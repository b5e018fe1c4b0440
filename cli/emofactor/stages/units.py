"""IEMOCAP's longer test units (first paper, section 3.5). Only the context runs across dialogues."""

from itertools import groupby

from emofactor.data.selection import Selection

NEIGHBOURS = 2


def units_of(test: Selection, kind: str) -> list[list[int]]:
    """For each row, the rows that are scored with it: its `context`, or its `oracle` run of one emotion."""
    utterances = test.utterances
    speakers = test.speaker_numbers
    in_time = sorted(range(len(test)), key=lambda row: (speakers[row], utterances[row].order, utterances[row].id))

    def run_of(row: int) -> tuple[int | str, ...]:
        """A unit never crosses a change in this."""
        if kind == "oracle":
            return speakers[row], utterances[row].dialogue, utterances[row].emotion
        return (speakers[row],)

    units: list[list[int]] = [[] for _ in in_time]
    for _, run in groupby(in_time, key=run_of):
        rows = list(run)
        for place, row in enumerate(rows):
            if kind == "oracle":
                units[row] = rows
            else:
                units[row] = rows[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1]
    return units
