"""Training a general network, and the shapes of no anatomy that it ships with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..boundary.features import FeatureExtractor, Layout, n_general_features, regions_of
from ..boundary.model import ERROR, general_spacings_mm
from ..boundary.network import Network
from ..boundary.training.descent import Schedule, descend
from ..boundary.training.examples import Example, Family
from ..boundary.training.optimiser import new_network
from ..boundary.training.rollouts import Episode, random_stretch
from ..boundary.training.simulation import any_scan
from ..geometry.arrays import Array, radius
from ..geometry.mesh import Mesh
from ..progress import Progress
from ..shape.atlas import Atlas
from ..training.cohort.extremes import extreme_points
from .pool import Group
from .spheres import general_atlas, random_pose, redraw_outline

_WIDTH, _N_SHAPES = 128, 240
# The share of fits that start from no anatomy. The others start from their organ's own shapes.
_GENERAL_SHARE = 0.55


@dataclass(frozen=True, eq=False)
class Curriculum:
    """Groups of examples, and the atlas of no anatomy that was made from them."""

    groups: list[Group]
    atlas: Atlas

    @classmethod
    def of(cls, groups: list[Group], rng: np.random.Generator) -> "Curriculum":
        """Only masks without a scan lend their shapes, since some scans' outlines may not be passed on."""
        usable = [one for one in groups if one.examples[0].scan is None and _has_sphere(one)]
        names, surfaces, organs = sorted({group.name for group in usable}), [], []
        for group in _drawn(usable, _N_SHAPES, rng):
            truth = group.examples[rng.integers(len(group.examples))].truth
            turn = random_pose(truth.dimension, rng)
            surfaces.append(
                _redraw(group, turn)(truth.moved_to(truth.points @ (random_stretch(len(turn), rng) @ turn).T))[0]
            )
            organs.append(names.index(group.name))
        return cls(groups, general_atlas(surfaces, np.array(organs), rng))

    @cached_property
    def family(self) -> Family:
        layout = Layout(self.atlas.mean_mesh, regions_of(self.atlas.topology))
        return Family(self.atlas, layout, self.atlas.leading_model)

    @cached_property
    def _textures(self) -> list[Array]:
        return [one.scan for group in self.groups for one in group.examples[:8] if one.scan is not None]

    def counts(self) -> tuple[int, int, int]:
        """The examples, the subjects, and the examples with a real scan."""
        examples = [example for group in self.groups for example in group.examples]
        subjects = {subject for group in self.groups for subject in group.subjects}
        return len(examples), len(subjects), sum(example.scan is not None for example in examples)

    def next_episode(self, rng: np.random.Generator) -> Callable[[], Episode]:
        group = _drawn(self.groups, 1, rng)[0]
        return partial(self._episode, group, group.examples[rng.integers(len(group.examples))], rng)

    def _episode(self, group: Group, example: Example, rng: np.random.Generator) -> Episode:
        dimension, simulation = example.truth.dimension, any_scan(example, self._textures, rng)
        spacings = general_spacings_mm(radius(example.truth.points) * np.exp(rng.normal(0, 0.08)), simulation.scan)
        stretch, family = random_stretch(dimension, rng), example.family
        if family.atlas.dimension == dimension and not (_has_sphere(group) and rng.random() < _GENERAL_SHARE):
            return Episode(
                simulation,
                family,
                FeatureExtractor(family.layout, spacings, None, None),
                example.landmarks,
                stretch,
                None,
                extreme_points,
            )
        turn, extractor = random_pose(dimension, rng), FeatureExtractor(self.family.layout, spacings, None, None)
        return Episode(
            simulation, self.family, extractor, example.landmarks, stretch @ turn, _redraw(group, turn), extreme_points
        )


def train_general(curriculum: Curriculum, n_updates: int, rng: np.random.Generator, progress: Progress) -> Network:
    dimension = curriculum.atlas.dimension
    network = new_network(n_general_features(dimension), _WIDTH, dimension - ERROR, rng)
    schedule = Schedule(n_updates, batch=8, rate=0.012, decay=0.02)
    descend(network, lambda _, rng: curriculum.next_episode(rng), schedule, rng, progress)
    return network


def _has_sphere(group: Group) -> bool:
    return group.sphere_map is not None or group.examples[0].truth.dimension == 2


def _redraw(group: Group, turn: Array) -> Callable[[Mesh], tuple[Mesh, Array]]:
    return partial(group.sphere_map.redraw, turn=turn) if group.sphere_map else redraw_outline


def _drawn(groups: list[Group], count: int, rng: np.random.Generator) -> list[Group]:
    weights = np.array([group.weight for group in groups], float)
    return [groups[index] for index in rng.choice(len(groups), count, p=weights / weights.sum())]
