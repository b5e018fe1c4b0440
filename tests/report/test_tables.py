import re
from pathlib import Path

import pytest
from matplotlib import get_data_path
from matplotlib.font_manager import get_font

from emofactor.report.table import Table

TABLE = Table("t", "50% of a_b", ["name", "value"], [[r"\input{x} & $y^2$", "1.0 ± 0.5"], ["=1|<b>*", "−2"]])


def test_latex_keeps_text_as_text():
    assert r"\caption{50\% of a\_b.}" in TABLE.latex()
    assert r"\textbackslash{}input\{x\} \& \$y\textasciicircum{}2\$ & 1.0 $\pm$ 0.5 \\" in TABLE.latex()


def test_markdown_keeps_text_as_text():
    assert r"| =1\|&lt;b>\*" in TABLE.markdown()


def test_csv_keeps_formulas_from_running():
    assert TABLE.csv().splitlines()[2] == "'=1|<b>*,−2"


def test_remarks_on_the_run_stay_out_of_a_caption():
    table = Table("t", "Title", ["a"], [["1"]], ["Five folds."], ["Two files were left out."])
    assert r"\caption{Title. Five folds.}" in table.latex()
    assert "left out" not in table.latex()
    assert "- Two files were left out." in table.markdown()


def tabulars(latex):
    """The cells of each tabular, with a heading of several lines as its longest line."""
    heading = r"\\begin\{tabular\}\[b\]\{@\{\}.@\{\}\}(.*?)\\end\{tabular\}"
    latex = re.sub(heading, lambda match: max(match[1].split(r"\\"), key=len), latex)
    bodies = re.findall(r"\\begin\{tabular\}.*?\\end\{tabular\}", latex, re.DOTALL)
    return [[line[:-3].split(" & ") for line in body.splitlines() if line.endswith(r" \\")] for body in bodies]


def points(text):
    """In Computer Modern, whose 8-point letters are 0.85 times as wide as its 10-point ones."""
    font = get_font(Path(get_data_path(), "fonts/ttf/cmr10.ttf"))
    font.set_size(10, 72)
    return 0.85 * sum(font.load_char(ord(letter)).linearHoriAdvance for letter in text) / 65536


@pytest.mark.parametrize(("columns", "rows"), [(26, 5), (4, 150)])
def test_latex_fits_the_page_and_loses_no_cell(columns, rows):
    header = ["system", *("paper" if i % 2 else f"ravdess{i}-to-emodb4" for i in range(columns))]
    cells = [[f"ivector-mfcc-{row}", *(f"{row}.{i} (70.1 to 80.2)" for i in range(columns))] for row in range(rows)]
    latex = Table("t", "Title", header, cells).latex()
    blocks = tabulars(latex)
    for block in blocks:
        assert sum(max(map(points, column)) + 6 for column in zip(*block, strict=True)) <= 345
        assert block[0][1] != "paper"
    assert all(page.count(" \\\\\n") * 9.5 < 598 for page in latex.split(r"\end{table}"))
    shown = [(row[0], cell) for block in blocks for row in block[1:] for cell in row[1:]]
    assert sorted(shown) == sorted((row[0], cell) for row in cells for cell in row[1:])
