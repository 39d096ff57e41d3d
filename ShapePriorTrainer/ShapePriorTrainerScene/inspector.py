"""Putting an exhibition in the scene."""

from ShapePriorScene.coordinates import Node
from ShapePriorScene.models import add_model, show_mesh

from .charts import Charts
from .exhibitions import Exhibition
from .gallery import Gallery
from .passing import Passing


class Inspector:
    """`chart_nodes` and `outline_nodes` belong to the exhibition that is `shown`."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.shown: Exhibition | None = None
        self.chart_nodes: list[Node] = []
        self.outline_nodes: list[Node] = []
        self._charts, self._outlines = Charts(gallery.scene), Passing(gallery.scene)

    def show(self, exhibition: Exhibition) -> None:
        self.shown = one = exhibition
        self.gallery.show(one.exhibits, one.typical, one.n_columns, one.marks, one.legend)
        self.chart_nodes, self.outline_nodes = self._charts.show(one.charts), []
        self._outlines.clear()
        for number, outline in enumerate(one.outlines):
            node = self._outlines.get(outline.caption, lambda: add_model(self.gallery.scene, "ShapePrior method"))
            show_mesh(node, outline.mesh, outline.colour)
            node.GetDisplayNode().SetVisibility3D(False)
            # Where the methods agree, each outline would hide the ones before it.
            node.GetDisplayNode().SetSliceIntersectionThickness(min(2 * (len(one.outlines) - number) - 1, 7))
            self._outlines.confine(node)
            self.outline_nodes.append(node)

    def clear(self) -> None:
        self.gallery.clear()
        self._outlines.clear()
        self.shown, self.chart_nodes, self.outline_nodes = None, self._charts.show([]), []
