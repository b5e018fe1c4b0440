"""Predictions and timelines as a table, CSV, JSON, JSON Lines, Audacity labels, RTTM and a plot."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from emofactor.inference.layout import FIELDS, Layout, Record
from emofactor.store.atomic import write_bytes
from emofactor.util.errors import raise_all
from emofactor.util.text import csv_text, tidy

Write = Callable[[str], object]
RecordWriter = Callable[[Record], object]


@contextmanager
def record_writer(form: str, layout: Layout, write: Write) -> Iterator[RecordWriter]:
    """Yields a function that writes one record. However the block ends, what was written is whole."""
    if form == "jsonl":
        yield lambda record: write(json.dumps(layout.nested(record), ensure_ascii=False) + "\n")
    elif form == "csv":
        write(csv_text([layout.header]))
        yield lambda record: write(csv_text([list(layout.cells(record).values())]))
    elif form == "json":
        yield from _json_list(layout, write)
    else:
        yield from _table(layout, write)


def _json_list(layout: Layout, write: Write) -> Iterator[RecordWriter]:
    separator = "\n"

    def add(record: Record) -> None:
        nonlocal separator
        text = json.dumps(layout.nested(record), indent=1, ensure_ascii=False)
        text = separator + " " + text.replace("\n", "\n ")
        separator = ",\n"
        write(text)

    write("[")
    try:
        yield add
    finally:
        write("\n]\n")


def _table(layout: Layout, write: Write) -> Iterator[RecordWriter]:
    """Its rows wait for the last, since they decide the widths."""
    fields = [name for name in FIELDS if name in layout.fields or name in layout.possible]
    header = [*fields, *layout.ratings.values(), *layout.classes.values(), "error", *layout.own.values()]
    rows = []

    def add(record: Record) -> None:
        cells = layout.cells(record)
        rows.append([_shown(cells[name]) for name in header])

    try:
        yield add
    finally:
        optional = {*fields, "error"} - {"path", "emotion"}
        columns = [column for column in zip(header, *rows, strict=True) if column[0] not in optional or any(column[1:])]
        widths = [max(map(len, column)) for column in columns]
        write("".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in zip(*columns, strict=True)))


def _shown(cell: object) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) else tidy(str(cell))


class Tally:
    """How many entries are done, and why some failed."""

    def __init__(self) -> None:
        self.done = 0
        self.failed = 0
        self._errors: dict[str, None] = {}

    def add(self, records: list[Record]) -> None:
        """An entry may have several records: one for each channel, or for each segment."""
        errors = [record["error"] for record in records if "error" in record]
        self.done += 1
        self.failed += bool(errors)
        self._errors |= dict.fromkeys(errors)

    def raise_failures(self) -> None:
        raise_all(f"{self.failed} of {self.done} got no emotion", self._errors)


def write_labels(path: Path, segments: list[Record]) -> None:
    """Audacity: File > Import > Labels."""
    channels = {segment["channel"] for segment in segments}
    speakers = {segment["speaker"] for segment in segments}
    lines = []
    for segment in segments:
        text = f"{segment['emotion']}"
        if len(channels) > 1:
            text += f" (channel {segment['channel']})"
        if len(speakers) > len(channels):  # some speakers share a channel
            text += f" ({segment['speaker']})"
        lines.append(f"{segment['start']:.6f}\t{segment['end']:.6f}\t{text}\n")
    write_bytes(path, "".join(lines).encode())


def write_rttm(path: Path, segments: list[Record]) -> None:
    """NIST's format for who speaks when. Its fields hold no spaces."""
    name = "_".join(Path(segments[0]["path"]).stem.split())
    lines = (
        f"SPEAKER {name} {s['channel']} {s['start']:.3f} {s['end'] - s['start']:.3f}"
        f" <NA> <NA> {s['speaker']} <NA> <NA>\n"
        for s in segments
    )
    write_bytes(path, "".join(lines).encode(errors="replace"))


def write_plot(path: Path, segments: list[Record], emotions: list[str]) -> None:
    from emofactor.util.drawing import colour, new_figure

    speakers = {segment["speaker"]: segment["channel"] for segment in segments}
    figure = new_figure(11, (0.9 + 0.3 * len(emotions)) * len(speakers))
    for axes, speaker in zip(figure.subplots(len(speakers), sharex=True, squeeze=False)[:, 0], speakers, strict=True):
        for row, emotion in enumerate(emotions):
            spans = [
                (s["start"], s["end"] - s["start"])
                for s in segments
                if (s["speaker"], s["emotion"]) == (speaker, emotion)
            ]
            axes.broken_barh(spans, (row - 0.4, 0.8), color=colour(row))
        axes.set(
            yticks=range(len(emotions)),
            yticklabels=emotions,
            ylim=(len(emotions) - 0.5, -0.5),
            title=f"{speaker}, channel {speakers[speaker]}",
        )
    axes.set(xlabel="seconds", xlim=(0, None))
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=120)
    write_bytes(path, image.getbuffer())
