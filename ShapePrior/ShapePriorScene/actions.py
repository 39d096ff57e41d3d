"""What the user can ask for. Each action is one step of the history, or raises and changes nothing."""

import os
from dataclasses import replace
from itertools import islice

import numpy as np

from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.fitting.checks import check_volume
from ShapePriorLib.fitting.detect import search
from ShapePriorLib.fitting.initialise import initialise
from ShapePriorLib.fitting.naming import match_landmarks
from ShapePriorLib.fitting.refine import refine
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.prior_file import load_prior, shipped_priors
from ShapePriorLib.prior import Prior

from . import points as point_lists
from .coordinates import Node
from .nodes import LANDMARKS, SEGMENTATION, from_node
from .scan import Scan
from .session import Job, Session
from .step import FEWEST_LANDMARKS, Points, Step


def choose_volume(session: Session, node: Node | None) -> None:
    """Work on another volume. Points stay where they are in the world, which suits another series of one study."""
    scan = Scan.of(node) if node else None

    def change(step: Step) -> Step:
        if node is (step.scan.node if step.scan else None):
            return step
        # A segmentation of one scan must not silently receive the organs of the next.
        session.nodes.remember(SEGMENTATION, None)
        moved = replace(step, scan=scan)
        return replace(moved, points=session.nodes.read(moved)).refitted()

    session.apply(change)


def choose_prior(session: Session, name_or_path: str, must_resume: bool = False) -> None:
    """Work on another anatomy, or go on with saved work that was waiting for this prior."""
    source = name_or_path if name_or_path in shipped_priors() else os.path.abspath(name_or_path)
    prior = load_prior(source)
    session.catch_up()
    if saved := session.waiting:
        if saved.belongs_to(prior):
            session.resume(source, prior)
            return
        require(
            not must_resume,
            f"That file is not the prior '{saved.anatomy}' with the landmarks of this scene. Choose another file.",
        )
        session.abandon_waiting_work()

    def change(step: Step) -> Step:
        chosen = replace(step.cleared(), source=source, prior=prior)
        # A prior that was trained again serves the same points; the other lung, with like names, does not.
        if step.prior and (step.prior.protocol.name, step.names) == (prior.protocol.name, chosen.names):
            return replace(chosen, points=step.points, side=step.side if prior.protocol.paired else None).refitted()
        return chosen.refitted()

    session.stop_placing()
    session.apply(change)


def choose_method(session: Session, method: str) -> None:
    session.apply(lambda step: step if method == step.method else replace(step, method=method).refitted())


def choose_side(session: Session, side: str | None) -> None:
    session.apply(lambda step: step if side == step.side else step.with_side(side))


def start_placing(session: Session, role: str) -> None:
    """Have clicks in the views place landmarks or corrections."""
    session.settle()
    _inputs(session.step)
    point_lists.start_placing(session.nodes.point_list(role, session.step))
    session.catch_up()


def next_landmark(session: Session) -> str | None:
    """The landmark that the next click will place."""
    node = session.nodes.find(LANDMARKS)
    if node is None or not point_lists.is_template(node, session.step.names):
        return next(iter(session.step.names), None)
    index = point_lists.next_to_place(node)
    return None if index is None else session.step.names[index]


def aim_at(session: Session, name: str) -> None:
    """Make an unplaced landmark the next one."""
    session.catch_up()
    point_lists.place_next(session.nodes.point_list(LANDMARKS, session.step), session.step.names.index(name))
    session.catch_up()


def skip_landmark(session: Session, name: str) -> None:
    session.apply(lambda step: step.with_points(step.points.without(name, skip=True)))
    if next_landmark(session) is None:
        point_lists.stop_placing(session.nodes.find(LANDMARKS))


def clear_landmark(session: Session, name: str) -> None:
    session.apply(lambda step: step.with_points(step.points.without(name)))
    aim_at(session, name)


def clear_all(session: Session) -> None:
    session.stop_placing()
    session.apply(Step.cleared)
    if landmarks := session.nodes.find(LANDMARKS):
        point_lists.place_next(landmarks, 0)


def use_point_list(session: Session, node: Node) -> None:
    """Copy the landmarks from a list of the user's, which is hidden and otherwise left as it is."""

    def change(step: Step) -> Step:
        volume, prior = _inputs(step)
        placed, labels = point_lists.placed_points(node), point_lists.labels_of(node)
        names = [labels[index] for index in placed]
        require(names, f"The list '{node.GetName()}' has no placed points.")
        for name in names:
            require(names.count(name) == 1, f"The list '{node.GetName()}' has two points named '{name}'. Rename one.")
        given = dict(zip(names, from_node(step, np.array(list(placed.values())), node), strict=True))
        match = match_landmarks(given, step.names)
        if match.points and not match.by_order:
            return step.with_points(Points(match.points))
        # This refuses unknown names, and takes Slicer's default names in order only if the fit confirms it.
        fit = initialise(given, prior, volume, step.method, step.side)
        return step.with_points(Points(dict(fit.landmarks)))

    session.stop_placing()
    session.apply(change)
    if node is not session.nodes.find(LANDMARKS):
        node.SetDisplayVisibility(False)


def start_refining(session: Session, image_weight: float, n_steps: int | None = None) -> None:
    def job(step: Step) -> Job:
        require(step.fit, step.problem or f"Place at least {FEWEST_LANDMARKS} landmarks first.")
        assert step.fit
        return ((replace(step, fit=fit, problem=""), None) for fit in islice(refine(step.fit, image_weight), n_steps))

    session.stop_placing()
    session.start(job)


def start_suggesting(session: Session) -> None:
    """Search the whole scan for the landmarks."""

    def job(step: Step) -> Job:
        searching = search(*_inputs(step), step.side)
        try:
            while True:
                yield step, next(searching)
        except StopIteration as finished:
            yield step.with_points(Points(finished.value)), 1.0

    session.stop_placing()
    session.start(job)


def _inputs(step: Step) -> tuple[Volume, Prior]:
    if step.scan is None or step.prior is None:
        raise ShapePriorError("Choose a volume and an anatomy first.")
    check_volume(step.scan.volume, step.prior)
    return step.scan.volume, step.prior
