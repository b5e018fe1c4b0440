"""Predictions and timelines as a table, CSV, JSON, Audacity labels, RTTM and a plot."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emofactor.store.atomic import write_bytes
from emofactor.util.errors import raise_all
from emofactor.util.text import csv_text, label, tidy

# Some of FIELDS; "probabilities", "dimensions" and "emotion_factors", or "error"; and "columns", the cells of its row
# in the user's table.
Record = dict[str, Any]
FIELDS = ("path", "start", "end", "channel", "speaker", "language", "emotion", "familiarity")
CLASS_PREFIX = "p_"
RATING_PREFIX = "rated_"
INPUT_PREFIX = "input_"


def render(records: list[Record], emotions: list[str], form: str, dimensions: Sequence[str] = ()) -> str:
    """The fields, the ratings, a probability for each class, the error, and the user's own columns, by unique names."""
    always = ("path", "emotion") if emotions else ("path",)
    fields = [field for field in FIELDS if field in always or any(record.get(field, "") != "" for record in records)]
    ratings = apart(list(dimensions), {*FIELDS, "error"}, RATING_PREFIX)
    classes = apart(emotions, {*FIELDS, "error", *ratings.values()}, CLASS_PREFIX)
    headings = list(dict.fromkeys(name for record in records for name, _ in record.get("columns", ())))
    taken = {*fields, "emotion", "probabilities", "error", *emotions, *classes.values(), *ratings.values()}
    taken |= {"emotion_factors" for record in records if "emotion_factors" in record}
    own = apart(headings, taken | ({"dimensions"} if dimensions else set()), INPUT_PREFIX)
    flat = [
        {key: record[key] for key in (*FIELDS, *record) if key in record and key != "columns"}
        | {own[name]: cell for name, cell in record.get("columns", ())}
        for record in records
    ]
    if form == "json":
        return json.dumps(flat, indent=1, ensure_ascii=False) + "\n"
    failed = ["error"] if any("error" in record for record in records) else []
    header = [*fields, *ratings.values(), *classes.values(), *failed, *own.values()]
    named = (
        record
        | {classes[name]: p for name, p in record.get("probabilities", {}).items()}
        | {ratings[name]: record["dimensions"][name] for name in ratings if "dimensions" in record}
        for record in flat
    )
    rows = [[record.get(name, "") for name in header] for record in named]
    if form == "csv":
        return csv_text([header, *rows])
    cells = [header, *([f"{cell:.2f}" if isinstance(cell, float) else tidy(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def apart(names: list[str], taken: set[str], prefix: str) -> dict[str, str]:
    """Name -> heading, with the prefix where the name is taken. Spreadsheets and databases ignore case."""
    reserved = set(map(label, taken))
    used = reserved | set(map(label, names))
    headings = {}
    for name in names:
        heading = name
        while label(name) in reserved and label(heading) in used:
            heading = prefix + heading
        used.add(label(heading))
        headings[name] = heading
    return headings


def raise_failures(by_entry: list[list[Record]]) -> None:
    """An entry may have several records: one for each channel, or for each segment."""
    failed = [["error" in record for record in records] for records in by_entry]
    wholly = sum(map(all, failed))
    partly = sum(any(each) and not all(each) for each in failed)
    counts = []
    if wholly:
        counts.append(f"{wholly} of {len(failed)} got no emotion")
    if partly:
        counts.append(f"{partly} of {len(failed)} got no emotion on a channel")
    errors = (record["error"] for records in by_entry for record in records if "error" in record)
    raise_all(", and ".join(counts), dict.fromkeys(errors))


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
