"""Asking what an organ is, with Slicer's own terminology browser."""

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.io.terminology import terminology_entry
from ShapePriorScene.step import Naming


def ask_name(earlier: Naming | None) -> Naming | None:
    dialog, logic = qt.QDialog(slicer.util.mainWindow()), slicer.modules.terminologies.logic()
    dialog.windowTitle = _("What is this segment?")
    browser, entry = slicer.qSlicerTerminologyNavigatorWidget(dialog), slicer.vtkSlicerTerminologyEntry()
    browser.setMRMLScene(slicer.mrmlScene)
    browser.regionSectionVisible = False
    if logic.DeserializeTerminologyEntry(earlier.terminology if earlier else terminology_entry(None, None), entry):
        browser.setTerminologyEntry(entry)
    # Slicer's own dialog gives Python the entry, but not the name and the colour that the user may have changed.
    name, colour = (
        slicer.util.findChild(browser, one) for one in ("lineEdit_Name", "ColorPickerButton_RecommendedRGB")
    )
    if earlier:
        name.text, colour.color = earlier.name, qt.QColor(*earlier.colour)
    buttons = qt.QDialogButtonBox(dialog)
    buttons.setStandardButtons(qt.QDialogButtonBox.Ok | qt.QDialogButtonBox.Cancel)
    buttons.connect("accepted()", dialog.accept)
    buttons.connect("rejected()", dialog.reject)
    browser.connect("selectionValidityChanged(bool)", buttons.button(qt.QDialogButtonBox.Ok).setEnabled)
    browser.connect("typeDoubleClicked()", dialog.accept)
    layout = qt.QVBoxLayout(dialog)
    layout.addWidget(browser)
    layout.addWidget(buttons)
    dialog.resize(560, 560)
    slicer.util.findChild(browser, "SearchBox_Type").setFocus()
    naming = None
    if dialog.exec_() and browser.terminologyEntry(entry):
        rgb = colour.color.red(), colour.color.green(), colour.color.blue()
        naming = Naming(
            name.text.strip() or browser.nameFromTerminology(entry), logic.SerializeTerminologyEntry(entry), rgb
        )
    dialog.deleteLater()
    return naming
