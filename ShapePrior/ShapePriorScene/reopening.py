"""Going on with work that was saved in a scene, or else leaving it to the user unharmed."""

import os
from contextlib import suppress
from pathlib import PureWindowsPath

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.io.group_file import load_prior
from ShapePriorLib.io.prior_file import shipped_priors
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior

from .coordinates import Scene
from .nodes import GUESS, OTHER_OUTLINE, OUTLINE, POINT_LISTS, WorkNodes
from .saved import SavedWork
from .step import Step


def find_prior(saved: SavedWork, scene: Scene) -> tuple[str, Prior | GroupPrior] | None:
    """The source and the prior of saved work, if that is where it was, or has moved along with the scene's folder."""
    folder, parts = scene.GetRootDirectory(), PureWindowsPath(saved.source).parts
    moved = [os.path.abspath(os.path.join(folder, *parts[first:])) for first in range(1, len(parts)) if folder]
    for source in saved.source, *filter(os.path.isfile, moved):
        with suppress(ShapePriorError):
            if saved.belongs_to(prior := load_prior(source)):
                return source, prior
    return None


def restore(saved: SavedWork, step: Step, nodes: WorkNodes) -> tuple[Step, str]:
    """`step` with the saved outline or, if the prior has changed, with a new one and a notice that says so."""
    try:
        return saved.with_fit(step), ""
    except ShapePriorError:
        nodes.release_parts()
        nodes.release(OUTLINE, "Saved outline", visible=True)
        return step.refitted(), (
            "The prior has changed since this scene was saved, so the outline was fitted again from your points. "
            "The earlier one is kept as the model 'Saved outline'."
        )


def reopen(saved: SavedWork, present: Step) -> tuple[Step, str]:
    """The work of an accepted segment on the present scan, and a notice if its outline had to be fitted again."""
    is_at_hand = saved.source == present.source and saved.source in shipped_priors(with_groups=True)
    assert present.scan
    found = None if is_at_hand else find_prior(saved, present.scan.node.GetScene())
    source, prior = found or (saved.source, None)
    if prior is None and present.prior and saved.belongs_to(present.prior):
        source, prior = present.source, present.whole_prior
    if prior is None:
        raise ShapePriorError(
            f"This segment was made with the prior '{PureWindowsPath(source).name}', which is not where it was. "
            "Choose that file with Open… beside Anatomy, then open the segment again."
        )
    step = saved.without_fit(present.scan, source, prior)
    try:
        return saved.with_fit(step), ""
    except ShapePriorError:
        return (
            step.refitted(),
            "The prior has changed since this segment was accepted, so its points were fitted again.",
        )


def set_aside(nodes: WorkNodes) -> None:
    """Leave the saved points and outline in the scene as ordinary nodes."""
    nodes.release_parts()
    for role in (*POINT_LISTS, OUTLINE, GUESS):
        nodes.release(role, f"Saved {role.lower()}", visible=role == OUTLINE)
    nodes.release(OTHER_OUTLINE, "Saved outline", visible=True)
