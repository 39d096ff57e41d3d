"""The arrangements of views that the module uses. Slicer imports this file as it starts, so it is kept light."""

from typing import Any

import slicer

GALLERY_TAG = "ShapePriorTrainer"
# Slicer has no register of layouts' numbers: these only have to be unlike other extensions'.
ALONE, ONE_CHART, THREE_CHARTS, WITH_SLICES = _NUMBERS = range(7341, 7345)


def _row(*views: str, size: int) -> str:
    items = "".join(f"<item>{view}</item>" for view in views)
    return f'<item splitSize="{size}"><layout type="horizontal">{items}</layout></item>'


def _description(layout: int) -> str:
    gallery = f'<view class="vtkMRMLViewNode" singletontag="{GALLERY_TAG}"/>'
    plots = [f'<view class="vtkMRMLPlotViewNode" singletontag="{GALLERY_TAG}{number}"/>' for number in range(3)]
    slices = [f'<view class="vtkMRMLSliceNode" singletontag="{name}"/>' for name in ("Red", "Green", "Yellow")]
    below = {ALONE: [], ONE_CHART: plots[:1], THREE_CHARTS: plots, WITH_SLICES: slices}[layout]
    share = 640 if layout == ONE_CHART else 500
    rows = _row(gallery, size=share) + (_row(*below, size=1000 - share) if below else "")
    return f'<layout type="vertical" split="true">{rows}</layout>'


def use(layout: int) -> None:
    manager = slicer.app.layoutManager()
    manager.layoutLogic().GetLayoutNode().AddLayoutDescription(layout, _description(layout))
    manager.setLayout(layout)


def is_in_use() -> bool:
    manager = slicer.app.layoutManager()
    return manager is not None and manager.layout in _NUMBERS


def leave(*_: Any, to: int | None = None) -> None:
    if is_in_use():
        slicer.app.layoutManager().setLayout(to or slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)


def guard() -> None:
    """Slicer's settings and scenes keep a layout's number but not its description, and would open on no views."""
    leave()
    slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.EndImportEvent, leave)
