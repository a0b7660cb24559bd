"""Optimal contributions (Meuwissen 1997): the highest mean index within a limit on coancestry.

    maximise c'g    subject to    c'Cc ≤ limit,    c ≥ 0,    Σc = 1, or ½ in each sex

Clarabel solves this as a second-order cone program. Its time grows with the cube of the number of
parents, and most of those get nothing. So it is given a working set, which grows until the dual
solution shows that no other parent would raise the gain. The result is the optimum among them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# The limit may be passed at this price in SDs of the index, for each unit of √(c'Cc). So every
# working set has a solution, and a limit that cannot be reached gives the least coancestry.
PRICE_OF_EXCESS = 1e3
# The first gives contributions to six decimals. Rounding keeps a few problems from it.
SOLVER_TOLERANCES = (1e-10, 1e-8)
# The solver aims so far below the limit, as a share of it, that rounding cannot take it above.
LIMIT_MARGIN = 1e-6
# An interior-point solver gives no exact zeros. A contribution below this stands for one.
SMALLEST_CONTRIBUTION = 1e-6
# A parent joins the working set if it would gain more than this, in SDs per unit of contribution.
SMALLEST_GAIN = 1e-6
FEWEST_ADDED = 50  # to a working set at one time, if so many would gain
# Where the limit is out of reach, the search ends within this share of the least coancestry. The
# last of it would take a sliver from each of thousands of parents.
NEAR_LEAST_COANCESTRY = 0.01
JITTER = 1e-10  # on the diagonal of C, which is singular

# The curve of gain against coancestry has points at these multiples of the plan's. They are close
# just above it, since the curve is steep there if the plan's is the least possible.
FRONTIER_MULTIPLES = (4, 3, 2, 1.5, 1.25, 1.1, 1.03, 1, 0.85, 0.7, 0.5, 0.35, 0.25)
# It goes below this only for a lower limit, as hundreds of parents are then needed.
LOWEST_ON_FRONTIER = 0.005


class PlanPoint(NamedTuple):
    """What one set of contributions gives."""

    coancestry: float  # c'Cc
    mean_index: float


@dataclass(frozen=True)
class ContributionProblem:
    """The parents among which contributions are shared."""

    index: np.ndarray
    coancestry: np.ndarray  # parents × parents
    is_male: np.ndarray | None = None  # None where sex does not count

    def solve(self, limit: float) -> np.ndarray:
        """Return each parent's contribution. If none can keep to the limit, these come closest."""
        merit = (self.index - self.index.mean()) / (self.index.std() or 1)
        radius = np.sqrt(limit * (1 - LIMIT_MARGIN))
        working_set = self._best_of_each_sex(FEWEST_ADDED)
        while True:
            contributions, gains = self._solve_among(working_set, merit, radius)
            gains[working_set] = 0
            n_gaining = int(np.sum(gains > SMALLEST_GAIN))
            if not n_gaining or self._is_closest_to(limit, contributions):
                break
            n_added = min(n_gaining, max(FEWEST_ADDED, len(working_set) // 2))
            working_set = np.union1d(working_set, np.argsort(-gains)[:n_added])
        # Only dropping the traces of the other parents could take the coancestry above the limit.
        contributors = np.flatnonzero(contributions >= SMALLEST_CONTRIBUTION)
        contributions, _ = self._solve_among(contributors, merit, radius)
        return self._scaled_to_shares(contributions.clip(0))

    def point(self, contributions: np.ndarray) -> PlanPoint:
        """Return the coancestry and the mean index that these contributions give."""
        coancestry = contributions @ self.coancestry @ contributions
        return PlanPoint(float(coancestry), float(contributions @ self.index))

    def frontier(self, planned: PlanPoint) -> Iterator[PlanPoint]:
        """Yield the best plans for coancestries around that of the optimal plan, highest first."""
        for multiple in FRONTIER_MULTIPLES:
            limit = multiple * planned.coancestry
            if multiple == 1:
                yield planned
            elif limit >= min(LOWEST_ON_FRONTIER, planned.coancestry) and limit > 0:
                point = self.point(self.solve(limit))
                if point.coancestry > limit:
                    return
                yield point

    def truncation(self, n_of_each_sex: int) -> np.ndarray:
        """Return equal contributions from so many of the best parents, of each sex if it counts."""
        contributions = np.zeros(len(self.index))
        contributions[self._best_of_each_sex(n_of_each_sex)] = 1
        return self._scaled_to_shares(contributions)

    @property
    def _sexes(self) -> np.ndarray:
        """A mask of the parents for each sex, or a single one of them all."""
        if self.is_male is None:
            return np.ones((1, len(self.index)), bool)
        return np.stack([self.is_male, ~self.is_male])

    def _best_of_each_sex(self, count: int) -> np.ndarray:
        """Return the ascending positions of the parents with the highest index in each sex."""
        best_first = np.argsort(-self.index, kind="stable")
        best = [best_first[is_of_sex[best_first]][:count] for is_of_sex in self._sexes]
        return np.sort(np.concatenate(best))

    def _is_closest_to(self, limit: float, contributions: np.ndarray) -> bool:
        """Return whether the limit is out of reach, and no plan has clearly less coancestry.

        For any other plan x, x'Cx is at least (x'Cc)² / c'Cc, by Cauchy and Schwarz.
        """
        with_plan = self.coancestry @ contributions
        coancestry = contributions @ with_plan
        if coancestry <= limit:
            return False
        least_with_plan = np.mean([with_plan[is_of_sex].min() for is_of_sex in self._sexes])
        lower_bound = max(least_with_plan, 0) ** 2 / coancestry
        return bool(lower_bound > max(limit, (1 - NEAR_LEAST_COANCESTRY) * coancestry))

    def _scaled_to_shares(self, contributions: np.ndarray) -> np.ndarray:
        """Return the contributions, scaled so that each sex has exactly its share."""
        sexes = self._sexes
        total_of_own_sex = (sexes @ contributions) @ sexes
        return contributions / (len(sexes) * total_of_own_sex)

    def _solve_among(
        self, working_set: np.ndarray, merit: np.ndarray, radius: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best contributions from a working set, and what using each parent would gain.

        Both have an entry for every parent. `radius` is the limit of √(c'Cc).
        """
        sexes = self._sexes
        among_set = self.coancestry[np.ix_(working_set, working_set)]
        solution = _solve_cone_program(merit[working_set], among_set, sexes[:, working_set], radius)
        contributions = np.zeros(len(merit))
        contributions[working_set] = solution.contributions
        with_plan = self.coancestry @ contributions
        reached_radius = np.sqrt(max(contributions @ with_plan, radius**2))
        cost = (
            solution.price_of_sexes @ sexes + solution.price_of_radius * with_plan / reached_radius
        )
        return contributions, merit - cost


class _ConeSolution(NamedTuple):
    """The optimum of one cone program, with the Lagrange multipliers of its constraints."""

    contributions: np.ndarray
    price_of_sexes: np.ndarray
    price_of_radius: float


def _solve_cone_program(
    merit: np.ndarray, coancestry: np.ndarray, sexes: np.ndarray, radius: float
) -> _ConeSolution:
    """Return the c that maximises c'merit − PRICE_OF_EXCESS e, where |Uc| ≤ radius + e and U'U = C.

    `sexes` is a mask of the parents for each group that has an equal share.
    """
    import clarabel
    from scipy import sparse

    n_sexes, n_parents = sexes.shape
    factor = np.linalg.cholesky(coancestry + JITTER * np.eye(n_parents)).T
    minus_one = sparse.csc_matrix([[-1.0]])
    # Clarabel keeps bounds − constraints @ (c, e) within the cones, which take the rows in turn.
    blocks: list[list[Any]] = [
        [sparse.csc_matrix(sexes, dtype=float), None],
        [-sparse.identity(n_parents), None],
        [None, minus_one],
        [None, minus_one],
        [sparse.csc_matrix(factor), None],
    ]
    constraints = sparse.bmat(blocks, format="csc")
    cones = [
        clarabel.ZeroConeT(n_sexes),
        clarabel.NonnegativeConeT(n_parents + 1),
        clarabel.SecondOrderConeT(1 + n_parents),
    ]
    radius_row = n_sexes + n_parents + 1
    bounds = np.zeros(constraints.shape[0])
    bounds[:n_sexes] = 1 / n_sexes
    bounds[radius_row] = radius
    no_quadratic_costs = sparse.csc_matrix((n_parents + 1, n_parents + 1))
    costs = np.append(-merit, PRICE_OF_EXCESS)
    solution = _run_clarabel(no_quadratic_costs, costs, constraints, bounds, cones)
    prices = np.array(solution.z)
    return _ConeSolution(np.array(solution.x[:n_parents]), prices[:n_sexes], prices[radius_row])


def _run_clarabel(*program: Any) -> Any:
    """Return Clarabel's solution of a program, at the tightest tolerance that it can meet."""
    import clarabel

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.equilibrate_enable = False  # the program is well scaled as it is
    for tolerance in SOLVER_TOLERANCES:
        settings.tol_gap_abs = tolerance
        settings.tol_gap_rel = tolerance
        settings.tol_feas = tolerance
        solution = clarabel.DefaultSolver(*program, settings).solve()
        if solution.status == clarabel.SolverStatus.Solved:
            return solution
    if solution.status != clarabel.SolverStatus.AlmostSolved:
        raise RuntimeError(f"Clarabel found no optimal contributions: {solution.status}.")
    return solution
