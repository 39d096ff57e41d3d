"""Going on with work that was saved in a scene, or else leaving it to the user unharmed."""

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.io.prior_file import load_prior
from ShapePriorLib.prior import Prior

from .nodes import CORRECTIONS, LANDMARKS, OUTLINE, WorkNodes
from .saved import SavedWork
from .step import Step


def find_prior(saved: SavedWork) -> Prior | None:
    """The prior of saved work, if it is still where it was."""
    try:
        prior = load_prior(saved.source)
    except ShapePriorError:
        return None
    return prior if saved.belongs_to(prior) else None


def restore(saved: SavedWork, step: Step, nodes: WorkNodes) -> tuple[Step, str]:
    """`step` with the saved outline or, if the prior has changed, with a new one and a notice that says so."""
    try:
        return saved.with_fit(step), ""
    except ShapePriorError:
        nodes.release(OUTLINE, "Saved outline", visible=True)
        return step.refitted(), (
            "The prior has changed since this scene was saved, so the outline was fitted again from your points. "
            "The earlier one is kept as the model 'Saved outline'."
        )


def set_aside(nodes: WorkNodes) -> None:
    """Leave the saved points and outline in the scene as ordinary nodes."""
    for role in (LANDMARKS, CORRECTIONS, OUTLINE):
        nodes.release(role, f"Saved {role.lower()}", visible=role == OUTLINE)
