"""The look that all of a run's charts share, and turning a figure into pixels."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import LogLocator, NullLocator
from PIL import Image

from armexplore.core.spec import ArmSpec

BLUE, ORANGE, RED = "#1f6fb2", "#d9730d", "#c62828"
SHADE, GREY, INK = "#f1f4f7", "#8a94a0", "#1c2530"
CHART_INCHES = (4.4, 3.5)
SMALLEST_MM = 1e-9
"""Where a logarithmic axis shows an error of zero."""

_DPI = 200
_LONGEST_NAME = 14
_STYLE = {
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.limits": (-9, 9),
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # or each chart is measured whole, to place a title that it may not have
    "figure.subplot.bottom": 0.14,
    "figure.subplot.left": 0.18,
    "figure.subplot.right": 0.95,
    "figure.subplot.top": 0.91,
    "grid.color": "#e6e9ed",
    "legend.columnspacing": 1.0,
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "text.color": INK,
    "text.parse_math": False,  # a name with dollar signs stays text
    "xtick.labelsize": 9.5,
    "ytick.labelsize": 9.5,
}


@contextmanager
def chart_style() -> Iterator[None]:
    """Draw in the shared look, whatever the user's own matplotlib settings."""
    with style.context(_STYLE, after_reset=True):
        yield


def render(draw: Callable[[Axes], None]) -> Image.Image:
    """One chart, at a size whose text can be read on a phone."""
    with chart_style():
        figure = Figure(CHART_INCHES, _DPI)
        draw(figure.add_subplot())
        return pixels(figure)


def pixels(figure: Figure) -> Image.Image:
    data, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, data).convert("RGB")


def side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    both = Image.new("RGB", (left.width + right.width, left.height))
    both.paste(left)
    both.paste(right, (left.width, 0))
    return both


def png(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "png", compress_level=3)
    return file.getvalue()


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=4, borderaxespad=0)


def plain_log_ticks(axis: Axis, most: int = 9) -> None:
    """Label a logarithmic axis with plain numbers, closer together where it is short."""
    low, high = axis.get_view_interval()
    room = most / math.log10(high / low)
    multiples = (1, 2, 5) if room > 5 else (1, 3) if room > 2.7 else (1,)
    axis.set_major_locator(LogLocator(subs=multiples, numticks=most + 1))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,g}")


def joint_labels(spec: ArmSpec) -> list[str]:
    """The joints' names, cut short; or their numbers, where the font lacks a name's letters."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    names = [n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 1] + "…" for n in spec.joints]
    if len(set(names)) == len(names) and all(ord(c) in letters for c in "".join(names)):
        return names
    return [f"joint {j + 1}" for j in range(len(names))]
