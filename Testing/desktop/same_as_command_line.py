"""Clicks one case through the panel, and checks that `shapeprior segment` gives the same mask from those clicks.

Slicer --additional-module-paths ShapePrior --python-script Testing/desktop/same_as_command_line.py \\
    PATH_OF_THE_SHAPEPRIOR_COMMAND PRIOR IMAGE LANDMARKS
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import slicer

sys.path.append(str(Path(__file__).parent))

from launch import run_and_exit

import ShapePriorLib as sp
from ShapePriorScene.nodes import LANDMARKS
from ShapePriorSelfTest.user import User, pause, segment_mask


def main(command, prior, image, landmarks):
    user = User()
    volume = slicer.util.loadVolume(image, {"singleFile": True})
    user.panel.inputs.open_prior(prior)
    pause()
    user.place(sp.read_landmarks(landmarks))
    with tempfile.TemporaryDirectory() as folder:
        clicks, output = f"{folder}/clicks.mrk.json", f"{folder}/mask.nrrd"
        slicer.util.saveNode(user.session.nodes.find(LANDMARKS), clicks)
        arguments = [command, "segment", image, clicks, "--prior", prior, "-o", output]
        subprocess.run(
            arguments, env=slicer.util.startupEnvironment() | {"PYTHONHOME": "", "PYTHONPATH": ""}, check=True
        )
        expected = slicer.util.arrayFromVolume(slicer.util.loadLabelVolume(output, {"singleFile": True})).T > 0
    mask = segment_mask(*user.accept(), volume).array
    print(f"Panel: {mask.sum()} voxels. Command line: {expected.sum()}. Differing: {(mask != expected).sum()}.")
    assert mask.any() and (mask == expected).all()


run_and_exit(lambda: main(*sys.argv[1:]))
