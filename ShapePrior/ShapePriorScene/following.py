"""Following a `shapeprior` command with `--json` that runs in another process."""

import json
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from packaging.requirements import Requirement

# What the commands need beyond Slicer's own packages, and what those need too that lock a folder.
REQUIREMENTS = ["scikit-learn>=1.5", "joblib>=1.5", "threadpoolctl>=3.1"]
_FOR_FOLDERS = ["filelock>=3.12"]
_ERROR = "shapeprior: error: "


def missing_requirements(command: str) -> list[str]:
    needed = REQUIREMENTS + _FOR_FOLDERS * (command in ("batch", "analyse"))
    return [text for text in needed if not _is_met(Requirement(text))]


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(version(requirement.name), prereleases=True)
    except PackageNotFoundError:
        return False


@dataclass
class Following:
    """The state of a run, from what its process has printed so far. `events` are all but its progress."""

    stage: str = ""
    done: float = 0.0
    events: list[dict[str, Any]] = field(default_factory=list)
    _history: list[tuple[float, float]] = field(default_factory=list)
    _partial: bytes = b""

    def read(self, output: bytes, seconds: float) -> list[str]:
        """Take in more output at a moment of a steady clock. Returns the names of the events that it completes."""
        *lines, self._partial = (self._partial + output).split(b"\n")
        # ITK and VTK print warnings of their own.
        events = [json.loads(line) for line in lines if line.startswith(b'{"event"')]
        for event in events:
            if event["event"] == "progress":
                self.stage, self.done = event["stage"], event["done"]
                self._history.append((seconds, self.done))
            else:
                self.events.append(event)
        return [event["event"] for event in events]

    @property
    def seconds_left(self) -> float | None:
        """By the pace of the later half of the run, since steps that are reused pass in no time at its start."""
        later = self._history[len(self._history) // 2 :]
        seconds, gained = (later[-1][0] - later[0][0], self.done - later[0][1]) if later else (0, 0)
        # Little is gained while the workers start, which says nothing about the pace to come.
        if seconds < 2 or gained <= (0.02 if seconds < 30 else 0):
            return None
        return (1 - self.done) * seconds / gained


def reason_in(errors: str) -> str:
    """Why a process failed: the command's own message if it gave one, or else the last thing that it said."""
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    own = [line.removeprefix(_ERROR) for line in lines if line.startswith(_ERROR)]
    return (own or lines or [""])[-1]
