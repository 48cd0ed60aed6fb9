"""The paper's curves, and a picture of the masks."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tools.paper.methods import Method
from tools.support.aligned import YALE

PIXEL_COUNTS = (1000, 2000, 3000, 5000, 7000, 9000, 12000)
_FEATURE_STEPS = 8
_DPI = 90
_COLOURS = {"RAW": "#777777", "HIST": "#009e73", "SCFA": "#0072b2", "SCWAD": "#d55e00"}


def pixel_curve(method: Method) -> list[float]:
    return [100 * float(method.experiment.hits(count).mean()) for count in PIXEL_COUNTS]


def feature_curve(method: Method) -> tuple[list[int], list[float]]:
    most = len(method.experiment.fit(method.pixels)[1].eigenvalues)
    counts = sorted({round(count) for count in np.linspace(min(2, most), most, _FEATURE_STEPS)})
    return counts, [100 * float(method.experiment.hits(method.pixels, n).mean()) for n in counts]


def draw_curves(methods: Mapping[str, Method], title: str, path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_features, by_pixels = figure.subplots(1, 2)
    for name, method in methods.items():
        colour = _COLOURS[name.removesuffix("-PS")]
        line = ".-" if method.pixels else ".--"
        by_features.plot(*feature_curve(method), line, color=colour, label=name)
        if method.pixels:
            by_pixels.plot(PIXEL_COUNTS, pixel_curve(method), line, color=colour, label=name)
    for axes, across in (by_features, "Features"), (by_pixels, "Selected pixels"):
        axes.set(xlabel=across, ylabel="Rank-1, %")
        axes.ticklabel_format(useOffset=False)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=_DPI)


def draw_masks(methods: Mapping[str, Method], path: Path) -> None:
    selecting = {name: method for name, method in methods.items() if method.pixels}
    figure = Figure(figsize=(2.4 * len(selecting), 3), layout="constrained")
    for place, (name, method) in enumerate(selecting.items(), 1):
        kept = np.zeros((YALE.height, YALE.width))
        kept.flat[method.experiment.fit(method.pixels)[0]] = 1
        axes = figure.add_subplot(1, len(selecting), place)
        axes.imshow(kept, cmap="gray", interpolation="nearest")
        axes.set_title(f"{name}: {method.pixels} px, in white", fontsize="small")
        axes.set_axis_off()
    figure.savefig(path, dpi=_DPI)
