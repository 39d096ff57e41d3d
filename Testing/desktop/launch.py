"""What the scripts that run inside desktop Slicer have in common."""

import traceback

import qt
import slicer


def run_and_exit(main):
    """Call `main` once Slicer's event loop is running, then leave Slicer with status 0, or 1 if it raised."""

    def run():
        try:
            main()
        except BaseException:
            traceback.print_exc()
            slicer.util.exit(1)
        else:
            slicer.mrmlScene.Clear()
            slicer.util.exit(0)

    # With --testing, Slicer would otherwise quit with status 0 as soon as the script's last line has run.
    slicer.app.commandOptions().runPythonAndExit = False
    slicer.util.mainWindow().resize(1600, 1000)
    qt.QTimer.singleShot(0, run)
