"""What leaves the session: a segment, a mesh file and a size."""

from dataclasses import replace

from ShapePriorLib.errors import require
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.size import Size
from ShapePriorLib.io.meshes import write_mesh

from .coordinates import Node
from .nodes import LANDMARKS, SEGMENTATION, UNCERTAINTY
from .scan import Scan
from .segments import add_segment
from .session import Session
from .step import Step


def accept(session: Session) -> tuple[Node, str]:
    """Add the outline to the chosen segmentation, or to a new one, and clear the way for the next organ.

    Returns the segmentation and the segment's ID. The landmarks stay in the scene, hidden, as a record.
    """
    session.settle()
    scan, fit = _finished(session.step)
    target = session.nodes.find(SEGMENTATION)
    node, segment_id = add_segment(scan, fit.mesh, fit.prior.protocol, fit.segment_name, fit.side, target)
    name = node.GetSegmentation().GetSegment(segment_id).GetName()
    session.stop_placing()
    session.nodes.remember(SEGMENTATION, node)

    def clear(step: Step) -> Step:
        session.nodes.release(LANDMARKS, f"{name} landmarks", visible=False)
        return step.cleared()

    session.apply(clear)
    return node, segment_id


def export_mesh(step: Step, path: str) -> None:
    """Write the outline where it is seen, with every transform applied."""
    scan, fit = _finished(step)
    write_mesh(scan.mesh_to_node(fit.mesh, None), path, {UNCERTAINTY: fit.uncertainty_mm})


def size_of(step: Step) -> Size:
    """The outline's size in the world, which under a warp differs a little from that in the fit's frame."""
    assert step.scan and step.fit
    size, mesh = step.fit.size(), step.fit.mesh
    if mesh.dimension == 2:
        return size
    return replace(size, value=size.value * step.scan.mesh_to_node(mesh, None).enclosed() / abs(mesh.enclosed()))


def _finished(step: Step) -> tuple[Scan, Fit]:
    require(step.fit, step.problem or "There is no outline yet. Place at least three landmarks.")
    assert step.scan and step.fit
    require(not step.fit.side_doubtful, "The landmarks do not tell which side this is. Choose Left or Right.")
    return step.scan, step.fit
