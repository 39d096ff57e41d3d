"""A batch's case as the work in hand of the ShapePrior module, and what the user makes of it there."""

from dataclasses import replace

import numpy as np

from ShapePriorLib.boundary.votes import KINDS
from ShapePriorLib.errors import require
from ShapePriorLib.evaluation.worklist import Worklist
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.cohort import Case
from ShapePriorLib.io.volumes import read_volume
from ShapePriorScene.accepted import Accepted, accepted_on
from ShapePriorScene.coordinates import Node
from ShapePriorScene.growing import whole_mask
from ShapePriorScene.nodes import SEGMENTATION
from ShapePriorScene.reopening import reopen
from ShapePriorScene.scan import Scan
from ShapePriorScene.session import Session
from ShapePriorScene.step import Points, Step
from ShapePriorScene.strokes import Stroke

from .case_view import volume_node
from .passing import Passing


class Reviewing:
    """`image` is the scan of the open `case`, and `mask` its result if that was edited and so differs from the fit."""

    def __init__(self, worklist: Worklist, session: Session) -> None:
        self.worklist, self.session = worklist, session
        self.case: Case | None = None
        self.image: Node | None = None
        self.mask: Node | None = None
        self._nodes = Passing(session.scene)
        self._volume: Volume | None = None
        self._opened = Step()

    @property
    def is_open(self) -> bool:
        scan = self.session.step.scan
        return self.case is not None and scan is not None and scan.node is self.image

    @property
    def has_changes(self) -> bool:
        """Whether opening a case would lose work: corrections of the open one, or an outline on another scan."""
        self.session.catch_up()
        step = self.session.step
        if not self.is_open:
            return step.is_begun
        return bool(accepted_on(step.scan)) or step.corrections_due or not self._is_as_opened(step.fit)

    def open(self, case: Case) -> None:
        volume = read_volume(case.file("image"))
        fit, edited = self.worklist.fit_of(case, volume), self.worklist.edited_mask(case, volume)
        self.close()
        self.image = volume_node(self._nodes, "vtkMRMLScalarVolumeNode", case.name, volume)
        self.mask = edited and volume_node(self._nodes, "vtkMRMLLabelMapVolumeNode", f"{case.name} mask", edited)
        prior = self.worklist.prior
        step = Step(
            Scan.of(self.image), self.worklist.prior_source, prior, side=case.side if prior.protocol.paired else None
        )
        if fit is not None:
            groups = zip(KINDS, fit.correction_points, strict=True)
            strokes = tuple(Stroke(kind, point[None]) for kind, points in groups for point in points)
            points = Points(fit.landmarks, strokes=strokes)
            step = replace(step, method=fit.method, points=points, image_weight=fit.image_weight, fit=fit)
        self._begin(step)
        self.case, self._volume, self._opened = case, volume, step

    def accept(self) -> None:
        """Accept the outline in hand or, if it has been made a segment, that segment with any painting."""
        require(self.is_open, "The ShapePrior module has gone on to another scan. Click the case to open it again.")
        if self.session.step.corrections_due or not self._is_as_opened(self.session.step.fit):
            self.session.finish_refining()
        step, painted = self.session.step, None
        assert self.case and step.scan and self._volume
        require(
            np.allclose(step.scan.volume.ijk_to_ras, self._volume.ijk_to_ras, atol=1e-3),
            "The scan has been moved, so its mask would not fit its file. Click the case to open it again.",
        )
        if segment := self._segment(step):
            if segment.edits(step.scan) is not None:
                painted = self._volume.with_array(whole_mask(segment, step.scan).array)
            step = reopen(segment.work(step.scan), step)[0]
        require(step.fit, "There is no outline to accept. Make one, or reject the case.")
        assert step.fit
        require(not step.side_doubtful, "It is not known which side this is. Choose Left or Right.")
        fit = replace(step.fit, volume=self._volume, named_side=step.side or step.fit.named_side)
        is_same = painted is None and self._is_as_opened(step.fit) and not step.fit.side_doubtful
        self.worklist.accept(self.case, None if is_same else fit, painted)

    def close(self) -> None:
        if self.is_open:
            segments = accepted_on(self.session.step.scan)
            self._begin(Step(None, self.session.step.source, self.session.step.prior))
            for one in segments:
                one.node.RemoveSegment(one.segment_id)
                if not one.node.GetSegmentation().GetNumberOfSegments():
                    self.session.scene.RemoveNode(one.node)
        self._nodes.clear()
        self.case = self.image = self.mask = self._volume = None

    def _begin(self, step: Step) -> None:
        self.session.stop_placing()
        self.session.nodes.remember(SEGMENTATION, None)
        self.session.apply(lambda earlier: step)
        self.session.forget_history()

    def _segment(self, step: Step) -> Accepted | None:
        """The segment that the ShapePrior module's own Accept has made of the case."""
        segments = accepted_on(step.scan)
        require(
            len(segments) + (step.fit is not None) <= 1,
            "The scan has more than one outline or segment. Keep only this case's, by Accept, Start over or deleting.",
        )
        return segments[0] if segments else None

    def _is_as_opened(self, fit: Fit | None) -> bool:
        opened = self._opened.fit
        if fit is None or opened is None:
            return fit is opened
        now, then = fit.mesh.points, opened.mesh.points
        return now.shape == then.shape and np.allclose(now, then, rtol=0, atol=0.01)
