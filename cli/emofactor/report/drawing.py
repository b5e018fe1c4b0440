"""The look of every plot."""

import io
import warnings

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which survive colour blindness.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#555555", "#999933")

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # labels are users' text
        "svg.fonttype": "none",
        "svg.hashsalt": "emofactor",
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def new_figure(width: float = 5.2, height: float = 4.2) -> Figure:
    return Figure((width, height), layout="constrained")


def as_svg(figure: Figure) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's fonts draw the text
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()
