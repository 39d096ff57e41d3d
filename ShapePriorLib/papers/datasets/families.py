"""The synthetic aortic roots and outflow tracts, in the numbers of the ShapeForest paper.

Their proportions imitate adult anatomy, and were measured on no patient.
"""

from dataclasses import dataclass

from .tubes import Form


@dataclass(frozen=True)
class Family:
    """A kind of tube. `types` gives each type's share of the cohort and its `Form`.

    A landmark is an instruction, and its turn, rise and share of the way from the axis to the wall.
    """

    name: str
    n_cases: int
    types: dict[str, tuple[float, Form]]
    landmarks: dict[str, tuple[str, float, float, float]]


# Seen from the aorta, turns run anticlockwise, as do a patient's right, left and noncoronary cusps.
_CUSPS = {"right": 1 / 6, "left": 3 / 6, "noncoronary": 5 / 6}
_NEXT = {"right": "left", "left": "noncoronary", "noncoronary": "right"}
# The right cusp stands over the septum.
_TRACT_CUSPS = {"noncoronary": 1 / 6, "right": 3 / 6, "left": 5 / 6}

AORTIC_ROOT = Family(
    "synthetic aortic root",
    633,
    {
        "tricuspid": (0.4, Form(32, (12, 13, 13.5, 13.5, 14), (3.5, 3.5, 4))),
        "fused-bicuspid": (0.2, Form(34, (13, 15, 15.5, 15, 16.5), (1.5, 1.5, 5.5), (0.85, 0.85, 1.3), 0.04)),
        "aneurysmal": (0.15, Form(42, (13, 19, 21.5, 19, 16), (3, 3, 3))),
        "effaced": (0.15, Form(34, (12, 14, 16.5, 19, 21), (1.5, 1.5, 1.5), bend_mm=(5, 0))),
        "narrow": (0.1, Form(27, (11, 11.5, 11, 9, 11.5), (3.5, 3.5, 3.5), oval=0.14)),
    },
    {f"{cusp}_hinge": (f"The lowest point of the {cusp} sinus.", turn, 0.08, 1) for cusp, turn in _CUSPS.items()}
    | {
        f"{cusp}_commissure": (f"Where the {cusp} leaflet meets the {_NEXT[cusp]}, on the wall.", turn + 1 / 6, 0.62, 1)
        for cusp, turn in _CUSPS.items()
    }
    | {f"{cusp}_ostium": (f"The {cusp} coronary ostium.", _CUSPS[cusp], 0.48, 1) for cusp in ("right", "left")}
    | {
        f"{cusp}_tip": (f"The tip of the {cusp} leaflet, in the lumen.", turn, 0.4, 0.2)
        for cusp, turn in _CUSPS.items()
    }
    | {
        "annulus_centre": ("The middle of the lumen, level with the hinges.", 0, 0.08, 0),
        "junction_centre": ("The middle of the lumen, just above the sinuses.", 0, 0.75, 0),
    },
)

OUTFLOW_TRACT = Family(
    "synthetic outflow tract",
    283,
    {
        "straight": (0.35, Form(20, (13, 12.5, 12, 12, 12), oval=0.14, bend_mm=(0, 0))),
        "funnel": (0.25, Form(24, (19, 16.5, 14, 12.5, 12), oval=0.1, bend_mm=(0, 0))),
        "septal-bulge": (0.25, Form(22, (15, 13.5, 12.5, 12, 12), oval=0.2, dent_mm=4.5, bend_mm=(-5, 2))),
        "waisted": (0.15, Form(18, (14, 12, 9, 10, 11.5), oval=0.1, bend_mm=(1, 0))),
    },
    {
        f"{cusp}_hinge": (f"The hinge of the {cusp} aortic leaflet.", turn, 0.95, 1)
        for cusp, turn in _TRACT_CUSPS.items()
    }
    | {
        "right_trigone": ("The right end of the mitral curtain, on the wall.", 0.1, 0.3, 1),
        "left_trigone": ("The left end of the mitral curtain, on the wall.", 0.75, 0.3, 1),
        "valve_centre": ("Where the aortic leaflets meet, above the tract.", 0, 1.3, 0),
        "inlet_centre": ("The middle of the lumen at the tract's lower end.", 0, 0.0, 0),
    },
)

FAMILIES = {"synthetic-aortic-root": AORTIC_ROOT, "synthetic-outflow-tract": OUTFLOW_TRACT}
