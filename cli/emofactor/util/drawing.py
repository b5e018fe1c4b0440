"""The look of every plot, and its files."""

import colorsys
import io
import warnings
from functools import cache

import matplotlib
import matplotlib_fontja  # noqa: F401  (registers IPAexGothic)
from matplotlib import font_manager
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

# Okabe and Ito's colours, which survive colour blindness.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#555555", "#999933")
COLUMN_INCHES = 3.3  # of a two-column paper
FONTS = ["sans-serif", "IPAexGothic"]
# Without dates and versions, so that equal figures are equal files.
METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
}

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # labels are users' text
        "svg.fonttype": "none",
        "svg.hashsalt": "emofactor",
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "font.family": FONTS,
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 7,
    }
)


def colour(index: int) -> str:
    """After the palette come ever new hues, a golden angle apart."""
    if index < len(COLOURS):
        return COLOURS[index]
    return to_hex(colorsys.hsv_to_rgb((0.76 + 0.382 * (index - len(COLOURS))) % 1, 0.75, 0.55 + 0.15 * (index % 2)))


def new_figure(width: float = COLUMN_INCHES, height: float = 2.6) -> Figure:
    return Figure((width, height), layout="constrained")


def as_files(figure: Figure) -> tuple[dict[str, bytes], set[str]]:
    """The figure's bytes in each format, and the labels that no installed font can draw in PNG and PDF."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    undrawn = set()
    for text in texts:
        fonts = [_font_for(character) for character in text.get_text()]
        text.set_fontfamily(list(dict.fromkeys([*FONTS, *filter(None, fonts)])))
        if not all(fonts):
            undrawn.add(text.get_text())
    files = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        for kind, metadata in METADATA.items():
            image = io.BytesIO()
            figure.savefig(image, format=kind, dpi=300, metadata=metadata)
            figure.set_layout_engine(None)  # lay it out only once: that takes longer than drawing
            files[kind] = image.getvalue()
    return files, undrawn


@cache
def _font_for(character: str) -> str:
    """The first font family that has the character; empty if there is none."""
    return next((name for name in _families() if _font(name).get_char_index(ord(character))), "")


@cache
def _families() -> list[str]:
    """Our own font families, then the installed ones."""
    regular = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400}
    # Last Resort claims every character, but draws boxes.
    usable = [name for name in regular if "lastresort" not in name.lower().replace(" ", "")]
    return [*FONTS, *sorted(usable)]


def _font(family: str) -> "matplotlib.ft2font.FT2Font":
    return font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
