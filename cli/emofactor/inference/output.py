"""Predictions and timelines as a table, CSV, JSON, Audacity labels and a plot."""

import io
import json
from pathlib import Path
from typing import Any

from emofactor.store.atomic import write_bytes
from emofactor.text import csv_text, tidy

Record = dict[str, Any]
FIELDS = ("path", "start", "end", "channel", "language", "emotion")


def render(records: list[Record], emotions: list[str], form: str) -> str:
    if form == "json":
        return json.dumps(records, indent=1, ensure_ascii=False) + "\n"
    fields = [field for field in FIELDS if field in ("path", "emotion") or any(field in record for record in records)]
    failed = ["error"] * any("error" in record for record in records)
    rows = [
        [
            *(record.get(field, "") for field in fields),
            *(record.get("probabilities", {}).get(name, "") for name in emotions),
        ]
        + [record.get(field, "") for field in failed]
        for record in records
    ]
    if form == "csv":
        return csv_text([[*fields, *emotions, *failed], *rows])
    cells = [
        [*fields, *emotions, *failed],
        *([f"{cell:.2f}" if isinstance(cell, float) else tidy(str(cell)) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def write_labels(path: Path, segments: list[Record]) -> None:
    """Audacity: File > Import > Labels."""
    sides = len({segment["channel"] for segment in segments}) > 1
    lines = (
        f"{s['start']:.6f}\t{s['end']:.6f}\t{s['emotion']}" + f" (channel {s['channel']})" * sides + "\n"
        for s in segments
    )
    write_bytes(path, "".join(lines).encode())


def write_plot(path: Path, segments: list[Record], emotions: list[str]) -> None:
    from emofactor.report.drawing import colour, new_figure

    channels = sorted({segment["channel"] for segment in segments})
    figure = new_figure(11, (0.9 + 0.3 * len(emotions)) * len(channels))
    for axes, channel in zip(figure.subplots(len(channels), sharex=True, squeeze=False)[:, 0], channels, strict=True):
        for row, emotion in enumerate(emotions):
            spans = [
                (s["start"], s["end"] - s["start"])
                for s in segments
                if (s["channel"], s["emotion"]) == (channel, emotion)
            ]
            axes.broken_barh(spans, (row - 0.4, 0.8), color=colour(row))
        axes.set(
            yticks=range(len(emotions)),
            yticklabels=emotions,
            ylim=(len(emotions) - 0.5, -0.5),
            title=f"channel {channel}",
        )
    axes.set(xlabel="seconds", xlim=(0, None))
    figure.savefig(image := io.BytesIO(), format=path.suffix[1:].lower(), dpi=120)
    write_bytes(path, image.getbuffer())
