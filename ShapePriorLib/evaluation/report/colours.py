"""Colour scales, and their legends."""

from typing import TypeAlias

import numpy as np

from ...geometry.arrays import Array
from .markup import Markup, tag

Scale: TypeAlias = tuple[tuple[int, int, int], ...]

RISING = ((250, 245, 190), (250, 150, 70), (190, 45, 95), (80, 25, 120))
DIVERGING = ((35, 100, 200), (235, 235, 235), (205, 45, 40))


def colours_of(values: Array, low: float, high: float, stops: Scale) -> Array:
    places = np.linspace(low, max(high, low + 1e-9), len(stops))
    return np.column_stack([np.interp(values, places, channel) for channel in np.transpose(stops)])


def legend(low: str, high: str, stops: Scale) -> Markup:
    gradient = ", ".join(f"rgb{stop}" for stop in stops)
    return tag("p", low, tag("span", style=f"background: linear-gradient(90deg, {gradient})"), high, class_="legend")
