"""One refit: where it starts from, and which proposals it weighs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from armexplore.core.spec import ArmSpec
from armexplore.learners.kinematic.drawn import drawn, of_rods
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.estimate import FINAL, Effort, Estimate
from armexplore.learners.kinematic.inference.priors import Origin
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.kinematic.structure import chains, flaws, initialisation
from armexplore.learners.kinematic.structure.mount_check import check_mount
from armexplore.learners.kinematic.structure.search import Tips, search
from armexplore.learners.kinematic.structure.selection import Proposal, Selection
from armexplore.measurements.encoders import Encoders, sensor_of

_MOUNT_SHOWS = 20
"""From so many readings it is plain whether the sensor is on the wrist."""
_GUESS_SETTLES = 40
"""Up to so many readings, a sensor or a fixture is guessed anew each time that they double."""
_LOUDER = 1.3
"""An arm this much noisier than in its earlier model may be another one of its kind."""


@dataclass(frozen=True)
class Refit:
    spec: ArmSpec
    earlier: KinematicModel | None
    before: Selection | None
    """The last draft's."""

    def run(self, data: Data, effort: Effort, rng: np.random.Generator) -> Selection:
        """A pure function of the last draft and of the samples, so questions change nothing."""
        before = self.before
        untried = before is None or len(before.data) < _MOUNT_SHOWS
        if self.spec.drawing and untried and (effort is FINAL or len(data) >= _MOUNT_SHOWS):
            check_mount(drawn(self.spec)[0], self.spec, _of_sensor(data))
        if before and data.is_like(before.data) and not _outgrown(before, data):
            start, searched_at = before.best, before.searched_at
        else:
            start, searched_at = self._first_estimate(data, rng)
        selection = Selection(self.spec, data, effort, rng, start, searched_at)
        proposals: list[Proposal] = [self._another_arm, self._guessed_again]
        proposals += [chains.other_chains, chains.slides, flaws.rough_remainder]
        if effort is FINAL:
            proposals += [chains.levelled_wrist, self._unmasked, flaws.dormant_flaws]
        selection.run(proposals)
        return selection

    def _first_estimate(self, data: Data, rng: np.random.Generator) -> tuple[Estimate, int]:
        """And the number of samples that its chain or its sensor was guessed from."""
        spec, limits = self.spec, self.spec.limits
        if self.earlier:
            return initialisation.from_model(self.earlier, limits, data), 0
        if spec.drawing:
            chain, statics = drawn(spec)
            if statics is None and _leans_on_drawing(data):
                statics = of_rods(chain, limits)
            guessed_at = len(data) * _leans_on_drawing(data)
            return initialisation.from_drawing(chain, statics, limits, data), guessed_at
        found = search(spec, Tips.of(data, limits), None, rng)
        return initialisation.from_search(found.best(), limits, data), len(data)

    def _another_arm(self, selection: Selection) -> Iterator[Estimate]:
        """That an earlier model is only of a similar arm, or that it was wrongly taken to be."""
        best, earlier, limits = selection.best, self.earlier, self.spec.limits
        if earlier is None:
            return
        if best.prior.origin is not Origin.EARLIER_MODEL:
            yield initialisation.from_model(earlier, limits, selection.few)
        elif (best.noise_levels(selection.data) >= _LOUDER * earlier.noise).any():
            yield initialisation.from_chain_of(earlier, limits, selection.few)

    def _guessed_again(self, selection: Selection) -> Iterator[Estimate]:
        """The proposal that the first guess went astray, as it may from only one socket."""
        data, continued = selection.few, self.before and selection.start is self.before.best
        if continued and selection.effort is FINAL and _leans_on_drawing(data):
            yield self._first_estimate(data, selection.rng)[0]

    def _unmasked(self, selection: Selection) -> Iterator[Estimate]:
        """That the remainder has taken up a fault of the sensor, as it can along a single path."""
        if chains.misfits(selection):
            start = self._first_estimate(selection.few, selection.rng)[0]
            plain = replace(selection, data=selection.few, start=start)
            plain.run([flaws.dormant_flaws])
            if plain.best.prior.woken:
                yield plain.best


def _outgrown(before: Selection, data: Data) -> bool:
    young = len(before.data) < _GUESS_SETTLES
    return young and len(data) >= 2 * before.searched_at and _leans_on_drawing(data)


def _leans_on_drawing(data: Data) -> bool:
    """Whether there is a sensor or a fixture, and its readings do not say where the tip is."""
    sensor = sensor_of(data.measurement)
    return sensor is not None and data.measurement.tips(data.readings[:1]) is None


def _of_sensor(data: Data) -> Data:
    """Without the encoders' part."""
    if not isinstance(whole := data.measurement, Encoders) or whole.beside is None:
        return data
    taken, readings = whole.sensed(data.readings)
    return replace(data[taken], measurement=whole.beside, readings=readings)
