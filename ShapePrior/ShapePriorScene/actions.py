"""What the user can ask for. Each action is one step of the history, or raises and changes nothing."""

import os
from dataclasses import replace

import numpy as np

from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.fitting.checks import check_volume
from ShapePriorLib.fitting.initialise import initialise
from ShapePriorLib.fitting.naming import match_landmarks
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.group_file import load_prior
from ShapePriorLib.io.prior_file import shipped_priors
from ShapePriorLib.prior import Prior

from . import jobs
from . import points as point_lists
from .coordinates import Node
from .group_step import GroupStep, with_prior
from .nodes import LANDMARKS, SEGMENTATION, from_node
from .scan import Scan
from .session import Session
from .step import Naming, Points, Step, new_segment_id


def choose_volume(session: Session, node: Node | None) -> None:
    """Work on another volume. Points stay where they are in the world, which suits another series of one study."""
    scan = Scan.of(node) if node else None

    def change(step: Step) -> Step:
        if node is (step.scan.node if step.scan else None):
            return step
        # A segmentation of one scan must not silently receive the organs of the next.
        session.nodes.remember(SEGMENTATION, None)
        moved = step.on_other_scan(scan)
        return replace(moved, points=session.nodes.read(moved)).refitted()

    session.apply(change)


def choose_prior(session: Session, name_or_path: str, must_resume: bool = False) -> None:
    """Work on another anatomy, or go on with saved work that was waiting for this prior."""
    source = name_or_path if name_or_path in shipped_priors(with_groups=True) else os.path.abspath(name_or_path)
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
        chosen = with_prior(step.cleared(), source, prior)
        # A prior that was trained again serves the same points; the other lung, with like names, does not.
        if step.prior and (step.prior.protocol.name, step.names) == (prior.protocol.name, chosen.names):
            side = step.side if prior.protocol.paired else None
            return replace(with_prior(step, source, prior), side=side, other=None).refitted()
        return chosen.refitted()

    session.stop_placing()
    session.apply(change)


def choose_method(session: Session, method: str) -> None:
    def change(step: Step) -> Step:
        if method == step.method:
            return step
        return replace(step, method=method, other=step.other and change(step.other)).refitted()

    session.apply(change)


def choose_side(session: Session, side: str | None) -> None:
    """Say which side the outline is of or, if that side is the one that waits, turn to it."""

    def change(step: Step) -> Step:
        if side == step.side:
            return step
        if side and step.other and step.other.side == side:
            return step.with_other_first()
        return step.with_side(side)

    session.apply(change)


def choose_part(session: Session, name: str) -> None:
    """Have the tools work on this one of several parts."""
    session.finish_refining()
    step = session.step
    if isinstance(step, GroupStep) and step.group and name != step.part:
        require(name in step.group.parts, f"The {name} is absent. Tick it first.")
        session.turn_to(replace(step, part=name, problem="").showing(step.group))


def mark_part(session: Session, name: str, present: bool) -> None:
    """Say whether the patient has this one of several parts."""
    session.finish_refining()
    session.apply(lambda step: step.with_presence(name, present) if isinstance(step, GroupStep) else step)


def choose_name(session: Session, naming: Naming) -> None:
    session.finish_refining()
    session.apply(lambda step: replace(step, naming=naming))


def start_placing(session: Session) -> None:
    """Have clicks in the views place the landmarks."""
    session.settle()
    inputs_of(session.step)
    session.stop_placing()
    point_lists.start_placing(session.nodes.point_list(LANDMARKS, session.step))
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
        volume, prior = inputs_of(step)
        placed, labels = point_lists.placed_points(node), point_lists.labels_of(node)
        names = [labels[index] for index in placed]
        require(names, f"The list '{node.GetName()}' has no placed points.")
        for name in names:
            require(names.count(name) == 1, f"The list '{node.GetName()}' has two points named '{name}'. Rename one.")
        given = dict(zip(names, from_node(step, np.array(list(placed.values())), node), strict=True))
        match, step = (
            match_landmarks(given, step.names),
            replace(step, segment_id=new_segment_id(), original=None, segmentation=None),
        )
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
    def job(step: Step) -> jobs.Job:
        require(step.fit, step.problem or f"Place at least {step.n_needed} landmarks first.")
        return jobs.refining(replace(step, image_weight=image_weight, problem=""), n_steps)

    session.stop_placing()
    session.start(job)


def choose_image_weight(session: Session, image_weight: float) -> None:
    """Set what refinement trusts more, for this organ. A refined outline follows at once."""
    session.settle()
    if session.step.is_refined:
        start_refining(session, image_weight)
    else:
        session.apply(lambda step: replace(step, image_weight=image_weight))


def refine_by_itself(session: Session, wanted: bool) -> None:
    session.refines_by_itself = wanted
    session.settle()
    session.catch_up()


def inputs_of(step: Step) -> tuple[Volume, Prior]:
    if step.scan is None or step.prior is None:
        raise ShapePriorError("Choose a volume and an anatomy first.")
    check_volume(step.scan.volume, step.prior)
    return step.scan.volume, step.prior
