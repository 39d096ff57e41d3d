"""Whether a mesh whose file does not say is in RAS or in LPS. The two differ by half a turn about the body's axis."""

import numpy as np
from scipy.spatial import KDTree

from ...errors import ShapePriorError
from ...geometry.arrays import radius
from ...geometry.mesh import Mesh
from ...io.cohort import Case
from ...io.landmarks import read_landmarks
from ...io.space import swap_points
from ...io.volumes import read_volume

UNKNOWN_SPACE = (
    "Its mesh does not say whether it is in RAS or in LPS, and no scan or landmark file tells. Give --space, or a "
    "table with a 'mesh_space' column: LPS for meshes from Slicer or ITK, RAS for most that were made from NIfTI files."
)


def space_by_evidence(case: Case, as_lps: Mesh) -> str | None:
    """The space in which the mesh, here read as LPS, lies at the case's landmarks or within its scan, if only one."""
    readings = {"LPS": as_lps.points, "RAS": swap_points(as_lps.points)}
    try:
        if case.landmarks and len(points := np.array(list(read_landmarks(case.landmarks).values()))):
            gaps = {space: KDTree(vertices).query(points)[0].mean() for space, vertices in readings.items()}
            near, far = sorted(gaps, key=gaps.__getitem__)
            if gaps[near] < 0.5 * min(gaps[far], radius(as_lps.points)):
                return near
        if case.image:
            volume = read_volume(case.image)
            shares = {space: volume.contains(vertices).mean() for space, vertices in readings.items()}
            outside, inside = sorted(shares, key=shares.__getitem__)
            if shares[inside] > 0.9 and shares[outside] < shares[inside] - 0.25:
                return inside
    except ShapePriorError:
        pass  # Reported when the file is opened for its own sake.
    return None
