"""What the scripts that take screenshots have in common."""

from pathlib import Path

import qt
import slicer

from ShapePriorSelfTest.user import User, pause

FOLDER = Path(__file__).resolve().parents[2] / "Screenshots"


def shoot(name):
    for view in slicer.app.layoutManager().sliceViewNames():
        slicer.app.layoutManager().sliceWidget(view).interactorStyle().GetInteractor().LeaveEvent()
    pause(0.5)
    slicer.util.forceRenderAllViews()
    assert slicer.util.mainWindow().grab().save(str(FOLDER / f"{name}.png"))


def begin():
    user, window = User(), slicer.util.mainWindow()
    slicer.util.setDataProbeVisible(False)
    slicer.util.setApplicationLogoVisible(False)
    slicer.util.setStatusBarVisible(False)
    window.resizeDocks([slicer.util.findChild(window, "PanelDockWidget")], [460], qt.Qt.Horizontal)
    view = slicer.app.layoutManager().threeDWidget(0).mrmlViewNode()
    view.SetBoxVisible(False)
    view.SetAxisLabelsVisible(False)
    view.SetOrientationMarkerType(view.OrientationMarkerTypeAxes)
    pause(0.3)
    return user
