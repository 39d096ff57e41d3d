"""The prior files that were opened lately, kept in Slicer's settings."""

import json
import os

import slicer

SETTING = "ShapePrior/OpenedPriors"
# What a panel shows before the user has chosen: the prior that the demo brain suits.
FIRST_PRIOR = "hippocampus"
_MOST = 12


def opened_priors() -> dict[str, str]:
    """The name of each one's anatomy by its path, oldest first. A file that is out of reach is left out for now."""
    return {path: name for path, name in _stored().items() if os.path.isfile(path)}


def remember_prior(path: str, name: str) -> None:
    earlier = [entry for entry in _stored().items() if entry[0] != path]
    slicer.app.userSettings().setValue(SETTING, json.dumps([*earlier, (path, name)][-_MOST:]))


def _stored() -> dict[str, str]:
    try:
        return {str(path): str(name) for path, name in json.loads(slicer.app.userSettings().value(SETTING, "[]"))}
    except (ValueError, TypeError):
        return {}
