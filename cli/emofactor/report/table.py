"""A table of text, as Markdown, CSV and LaTeX. Cells are escaped, so that none is taken for markup or a formula."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest

from emofactor.report import latex
from emofactor.system.changes import Change, in_words
from emofactor.util.text import csv_text

NO_FIGURE = "\N{EN DASH}"
CHANGED = "‡"  # marks a figure that rests on changed settings


@dataclass
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)  # how to read it
    remarks: list[str] = field(default_factory=list)  # about this run; they stay out of a paper's caption
    links: dict[str, str] = field(default_factory=dict)  # cell -> address, on the page
    keys: int = 1  # how many of the first columns name a row
    best: list[int] = field(default_factory=list)  # the rows that the page marks
    changed: list[list[Change]] = field(default_factory=list)  # the changed settings behind each row, from the first

    @property
    def all_notes(self) -> list[str]:
        """The notes, after one that names the changed settings."""
        changes = {change.key: change for own in self.changed for change in own}
        if not changes:
            return self.notes
        is_marked = any(cell.endswith(CHANGED) for row in self.rows for cell in row)
        lead = f"{CHANGED} Rests on changed settings" if is_marked else "With changed settings"
        return [f"{lead}: {in_words(changes.values())}.", *self.notes]

    def markdown(self) -> str:
        cells = [[markdown_text(cell) for cell in row] for row in [self.header, *self.rows]]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        notes = [f"- {markdown_text(note)}" for note in self.all_notes + self.remarks]
        return "\n".join([f"## {markdown_text(self.title)}", "", *lines, "", *notes]).rstrip() + "\n"

    def csv(self) -> str:
        if not any(self.changed):
            return csv_text([self.header, *self.rows])
        changed = ["; ".join(change.assignment for change in own) for own in self.changed]
        rows = [[*row, own] for row, own in zip_longest(self.rows, changed, fillvalue="")]
        return csv_text([[*self.header, "changed settings"], *rows])

    def latex(self) -> str:
        return latex.table(self.title, self.all_notes, self.header, self.rows, self.keys)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|\[\]]|\b_|_\b)", r"\\\1", text).replace("&", "&amp;").replace("<", "&lt;")


def with_interval(value: float, interval: list[float]) -> str:
    return f"{value:.1f} ({interval[0]:.1f} to {interval[1]:.1f})".replace("-", "−")
