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
