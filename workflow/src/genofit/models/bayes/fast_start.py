"""A fast start for short chains: the mixture climbs towards its posterior mode in the burn-in.

Given the effects, the background's variance and the odds of a slab of small effects can hardly
move, since most such effects are drawn from the prior itself. Gibbs sampling then takes a hundred
passes to forget where it began. The slope of the log posterior, with each effect integrated out in
turn, shows at once which way they should go, though not how far. So each takes a step of its own
length on the log scale, which grows while the slope keeps its sign and shrinks when that changes.
This is Rprop (Riedmiller and Braun 1993). It is no Markov step, and ends before any draw is kept.
"""

import numpy as np

from genofit.models.bayes.arrays import Doubles
from genofit.models.bayes.layout import LANES

FIRST_STEP = 0.5
MAX_STEP = 1.0
MAX_LAST_STEP = 0.15  # the steps taper, so that the chains are at rest when they end
GROWTH = 1.2
SHRINKAGE = 0.5


class FastStart:
    """The lengths and directions of the last steps, as components × lanes."""

    def __init__(self, n_components: int) -> None:
        self._lengths = np.full((n_components, LANES), FIRST_STEP)
        self._directions = np.zeros((n_components, LANES))

    def state(self) -> dict[str, Doubles]:
        """Return the arrays that a checkpoint must hold. They only ever change in place."""
        return {"step_lengths": self._lengths, "step_directions": self._directions}

    def steps(self, slopes: Doubles, n_steps_left: int) -> Doubles:
        """Return what to add to each component's log size, given the log posterior's slopes.

        `n_steps_left` includes this one.
        """
        directions = np.sign(slopes)
        agreement = directions * self._directions
        self._lengths[agreement > 0] *= GROWTH
        self._lengths[agreement < 0] *= SHRINKAGE
        limit = min(MAX_STEP, MAX_LAST_STEP * n_steps_left)
        np.minimum(self._lengths, limit, out=self._lengths)
        self._directions[:] = directions
        return np.asarray(directions * self._lengths)
