"""Views of a shape analysis."""

import numpy as np

from ShapePriorLib.evaluation.analysis.question import SIGNIFICANCE
from ShapePriorLib.evaluation.analysis.result import Analysis
from ShapePriorLib.evaluation.report.drawing import broadest_cameras

from .exhibitions import BLUE, GREY, ORANGE, Exhibition
from .gallery import Exhibit


def difference_map(analysis: Analysis) -> Exhibition:
    """The signed difference on the mean shape, everywhere and where it is significant; a surface from both sides."""
    mean, values = analysis.mean, analysis.difference_mm
    sides = {"": mean}
    if mean.dimension == 3:
        up = broadest_cameras(mean.points, 1)[0].axes[1]
        sides[", from behind"] = mean.moved_to(2 * np.outer(mean.points @ up, up) - mean.points)
    maps = {"Difference": values, f"Corrected p < {SIGNIFICANCE}": values * analysis.significant}
    reach = float(np.abs(values).max())
    exhibits = [
        Exhibit(title + side, mesh, GREY, shown, reach) for title, shown in maps.items() for side, mesh in sides.items()
    ]
    note = f"{analysis.summary()} The colour is {analysis.contrast}: red is outward, and blue inward."
    return Exhibition(mean, note, exhibits, 2, legend="Difference (mm)")


def between_means(analysis: Analysis, share: float) -> Exhibition:
    """The two groups' means, and between them the shape at a `share` of the way from the first to the second."""
    first, second = analysis.end_names
    shown = (first, 0.0, BLUE), (f"{share:.0%} of the way", share, GREY), (second, 1.0, ORANGE)
    exhibits = [
        Exhibit(name, analysis.mean.moved_to(analysis.points_between(at)), colour) for name, at, colour in shown
    ]
    note = "The means, with any covariates held equal. Beyond either end, the slider exaggerates the difference."
    return Exhibition(analysis.mean, note, exhibits, 3)
