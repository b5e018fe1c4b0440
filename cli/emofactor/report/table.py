"""A table of text, as Markdown, CSV and LaTeX. Cells are escaped, so that none is taken for markup or a formula."""

import re
from dataclasses import dataclass, field

from emofactor.util.text import csv_text

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "−": "$-$"}
LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "†": r"\dag{}",
}
LATEX |= {character: "\\" + character for character in "&%$#_{}"}


@dataclass
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)  # how to read it
    remarks: list[str] = field(default_factory=list)  # about this run; they stay out of a paper's caption
    links: dict[str, str] = field(default_factory=dict)  # cell -> address, on the page

    def markdown(self) -> str:
        cells = [[markdown_text(cell) for cell in row] for row in [self.header, *self.rows]]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        notes = [f"- {markdown_text(note)}" for note in self.notes + self.remarks]
        return "\n".join([f"## {markdown_text(self.title)}", "", *lines, "", *notes]).rstrip() + "\n"

    def csv(self) -> str:
        return csv_text([self.header, *self.rows])

    def latex(self) -> str:
        def text(value: str) -> str:
            return "".join(LATEX.get(character, character) for character in value)

        def line(row: list[str]) -> str:
            return " & ".join(map(text, row)) + r" \\"

        caption = text(" ".join([f"{self.title}.", *self.notes]))
        alignment = "l" + "r" * (len(self.header) - 1)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            line(self.header),
            r"\hline",
            *map(line, self.rows),
            r"\hline",
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|\[\]]|\b_|_\b)", r"\\\1", text).replace("&", "&amp;").replace("<", "&lt;")


def with_interval(value: float, interval: list[float]) -> str:
    return f"{value:.1f} ({interval[0]:.1f} to {interval[1]:.1f})".replace("-", "−")
