"""Tables in LaTeX that fit the text of an A4 page in the article class, and need no package.

A table that is too wide is cut into blocks of columns, one below the other. One that is too long continues in another.
"""

import math
import re
from dataclasses import dataclass

ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "−": "$-$"}
ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}", "‡": r"\ddag{}"}
ESCAPES |= {"[": "{[}", "]": "{]}", "*": "{*}", "\N{EN DASH}": "--"}
ESCAPES |= {character: "\\" + character for character in "&%$#_{}"}

# In points.
TEXT_WIDTH = 345
TEXT_HEIGHT = 560  # of 598, which leaves room for rules and gaps
LINE_HEIGHT = 9.5  # in \footnotesize
CAPTION_LINE_HEIGHT = 12
GAP = 3  # on each side of a column
CELL_LIMITS = (105, 80, 60, 45)  # longer text is wrapped, at the first of these with which a table fits
# Upper bounds of the widths of letters in 8-point Computer Modern.
LETTER_WIDTHS = {"il.,:;'": 2.4, " -fj": 2.9, "()rstI": 3.4, "cez": 3.8, "0123456789ago†‡": 4.3, "bdhknpquvxy_": 4.8}
WIDEST_LETTER = 8.8
USUAL_WIDE_LETTER = 7.1
CAPTION_LETTERS = 65  # in a line


def escaped(text: str) -> str:
    return "".join(ESCAPES.get(character, character) for character in text)


def _breakable(text: str, limit: float = CELL_LIMITS[0]) -> str:
    """Escaped, with places to break long words such as paths and the keys of settings."""

    def word_of(word: str) -> str:
        if _width(word) <= limit:
            return escaped(word)
        parts = re.findall(r"[^./_=-]*.", word)
        pieces = [piece for part in parts for piece in (part if _width(part) > limit else [part])]
        return r"\allowbreak{}".join(map(escaped, pieces))

    return " ".join(map(word_of, text.split(" ")))


def _width(text: str) -> float:
    def of_letter(letter: str) -> float:
        other = USUAL_WIDE_LETTER if letter not in "MW" else WIDEST_LETTER
        return next((width for letters, width in LETTER_WIDTHS.items() if letter in letters), other)

    return sum(map(of_letter, text))


@dataclass
class Column:
    heading: str
    cells: list[str]
    left: bool  # its alignment
    limit: int  # of its width

    def __post_init__(self) -> None:
        words = re.split(r"(?<= )|(?<=-to-)|(?<=\+)", self.heading)
        natural = max(map(_width, [*self.cells, *(word.strip() for word in words)]))
        self.wraps = natural > self.limit
        self.width = min(natural, self.limit)
        self.heading_lines = [""]
        for word in words:
            if self.heading_lines[-1] and _width((self.heading_lines[-1] + word).strip()) > self.width:
                self.heading_lines.append("")
            self.heading_lines[-1] += word

    @property
    def side(self) -> str:
        return "l" if self.left else "r"

    @property
    def specification(self) -> str:
        return f"p{{{self.limit}pt}}" if self.wraps else self.side

    def head(self) -> str:
        if self.wraps or len(self.heading_lines) == 1:
            return self.text(self.heading)
        lines = r"\\".join(escaped(line.strip()) for line in self.heading_lines)
        return rf"\begin{{tabular}}[b]{{@{{}}{self.side}@{{}}}}{lines}\end{{tabular}}"

    def text(self, cell: str) -> str:
        return (
            rf"\parbox[t]{{{self.limit}pt}}{{\raggedright {_breakable(cell, self.limit)}\strut}}"
            if self.wraps
            else escaped(cell)
        )

    def lines_of(self, cell: str) -> int:
        """At most; a wrapped line may be a third empty."""
        width = _width(cell)
        return math.ceil(1.5 * width / self.limit) if width > self.limit else 1


def _block_width(block: list[Column]) -> float:
    return sum(column.width + 2 * GAP for column in block)


def _blocks(columns: list[Column], keys: int) -> list[list[Column]]:
    """Each block repeats the columns that name a row. A paper's figure stays beside ours."""
    units: list[list[Column]] = []
    for column in columns[keys:]:
        if column.heading == "paper" and units:
            units[-1].append(column)
        else:
            units.append([column])
    blocks = [columns[:keys]]
    for unit in units:
        if _block_width(blocks[-1] + unit) > TEXT_WIDTH and len(blocks[-1]) > keys:
            blocks.append(columns[:keys])
        blocks[-1] += unit
    return blocks


def _tabular(block: list[Column], rows: list[int]) -> list[str]:
    return [
        rf"\begin{{tabular}}{{{''.join(column.specification for column in block)}}}",
        r"\hline",
        " & ".join(column.head() for column in block) + r" \\",
        r"\hline",
        *(" & ".join(column.text(column.cells[row]) for column in block) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
    ]


def table(title: str, notes: list[str], header: list[str], rows: list[list[str]], keys: int) -> str:
    """The first `keys` columns name a row."""
    for limit in CELL_LIMITS:
        columns = [Column(heading, [row[i] for row in rows], i < keys, limit) for i, heading in enumerate(header)]
        blocks = _blocks(columns, keys)
        if max(map(_block_width, blocks)) <= TEXT_WIDTH:
            break
    caption = " ".join([f"{title}.", *notes])
    pages: list[list[str]] = [[]]
    room: float = TEXT_HEIGHT - CAPTION_LINE_HEIGHT * math.ceil(len(caption) / CAPTION_LETTERS)
    for block in blocks:
        head_lines = max(max(len(c.heading_lines), c.lines_of(c.heading)) for c in block)
        head_height = LINE_HEIGHT * (head_lines + 1)
        room -= head_height
        taken: list[int] = []
        for row in range(len(rows)):
            height = LINE_HEIGHT * max(column.lines_of(column.cells[row]) for column in block)
            if height > room:
                pages[-1] += _tabular(block, taken) if taken else []
                pages.append([])
                room = TEXT_HEIGHT - 3 * CAPTION_LINE_HEIGHT - head_height
                taken = []
            taken.append(row)
            room -= height
        pages[-1] += [*_tabular(block, taken), r"\par\medskip"]
    lines = []
    for number, page in enumerate(pages):
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\sloppy",
            rf"\caption{{{_breakable(f'{title}, continued.' if number else caption)}}}",
            rf"\footnotesize\setlength{{\tabcolsep}}{{{GAP}pt}}",
            *page,
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
