"""What is slow to derive from a fit. It is kept for the last few fits, so that the worker can have it ready."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ShapePriorLib.fitting import state
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.given_mask import GivenMask
from ShapePriorLib.fitting.size import Size
from ShapePriorLib.geometry.rasterise import rasterise_box
from ShapePriorLib.parts import state as parts_state
from ShapePriorLib.parts.fit import GroupFit, PartFit
from ShapePriorLib.steps import Steps

from .group_step import GroupStep
from .originals import evidence_to_dict
from .patches import Patch
from .scan import Scan
from .step import Step

T = TypeVar("T")

_MOST_KEPT = 4


def _kept(derive: Callable[..., T]) -> Callable[..., T]:
    known: WeakKeyDictionary[Any, tuple[tuple[Any, ...], T]] = WeakKeyDictionary()

    @wraps(derive)
    def recall(fit: Any, *others: Any) -> T:
        entry = known.get(fit)
        if entry is None or entry[0] != others:
            entry = others, derive(fit, *others)
            if len(known) >= _MOST_KEPT:
                known.clear()
            known[fit] = entry
        return entry[1]

    return recall


@_kept
def _text(fit: Fit | GroupFit) -> str:
    return parts_state.to_json(fit) if isinstance(fit, GroupFit) else state.to_json(fit)


def fit_text(step: Step) -> str:
    return _text(step.group if isinstance(step, GroupStep) else step.fit) if step.fit else "null"


@_kept
def _evidence(given: GivenMask) -> str:
    return json.dumps(evidence_to_dict(given))


def evidence_text(step: Step) -> str:
    return _evidence(step.fit.given_mask) if step.fit and step.fit.given_mask else "null"


@_kept
def fit_size(fit: Fit | PartFit) -> Size:
    return fit.size()


@_kept
def fit_mask(fit: Fit, scan: Scan) -> Patch:
    """What the outline encloses, on the scan's grid as that was when the scan was read."""
    box, inside = rasterise_box(fit.mesh, scan.volume)
    return Patch(inside, np.array([part.start for part in box]), scan.ijk_to_local)


def prepare_showing(step: Step) -> None:
    if step.fit:
        whole = step.group if isinstance(step, GroupStep) and step.group else step.fit
        _ = whole.verdict, step.fit.verdict, fit_size(step.in_hand), fit_text(step), evidence_text(step)
    if step.original:
        step.original.to_dict()
    if step.other:
        prepare_showing(step.other)


def preparing_to_accept(step: Step) -> Steps[None]:
    if step.fit and step.scan and not isinstance(step, GroupStep):
        mask = fit_mask(step.fit, step.scan)
        yield 0.5
        mask.prepare()
