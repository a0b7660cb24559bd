"""Run the bayes model for one trait, in as many instalments as the caller likes."""

import logging
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.files import PARTIAL_SUFFIX, atomic
from genofit.models.bayes import cost, layout, posterior
from genofit.models.bayes.chains import Chains, Settings
from genofit.models.bayes.packed import add_cross
from genofit.models.bayes.segments import Each, Segments, code_values, damaged, runs
from genofit.models.bayes.training import Calls, Rows, TrainingSet
from genofit.models.prediction import Prediction
from genofit.seeds import random_stream

if TYPE_CHECKING:
    from genofit.inputs.phenotypes import Trait
    from genofit.selection.study import Study

log = logging.getLogger(__name__)

SEGMENTS, CHECKPOINT, RESULT = "segments.bin", "checkpoint.npz", "result.npz"
CHECKPOINT_SECONDS = 60.0
MOST_R_HAT = 1.2
MOST_SAMPLING_ERROR = 0.005


def advance(
    genotypes: Calls,
    study: "Study",
    trait: "Trait",
    directory: Path,
    share: float = 1.0,
    threads: int = 1,
    tile_samples: int = 10_000,
    settings: Settings | None = None,
) -> Prediction | None:
    """Resume from `directory`, and work until `share` of the fit is done; at 1, return it.

    The result does not depend on `threads`, `tile_samples`, or where earlier calls stopped.
    """
    if not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, not {share}")
    n = genotypes.n_samples
    settings = settings or Settings(layout.passes(n), layout.sweeps(n))
    directory.mkdir(parents=True, exist_ok=True)
    for leftover in directory.glob(f".*{PARTIAL_SUFFIX}"):
        leftover.unlink()
    if not (directory / RESULT).exists():
        with threadpool_limits(1), _workers(threads) as each:
            fit = _Fit(genotypes, study, trait, directory, settings, tile_samples, each)
            fit.work_until(share)
            if share == 1:
                _save(directory / RESULT, fit.result())
    return _hand_over(directory, trait.name) if share == 1 else None


class _Fit:
    """The work as a list of steps: build each segment, make each pass, score each segment."""

    def __init__(
        self,
        genotypes: Calls,
        study: "Study",
        trait: "Trait",
        directory: Path,
        settings: Settings,
        tile_samples: int,
        each: Each,
    ) -> None:
        self.genotypes, self.study, self.trait, self.settings = genotypes, study, trait, settings
        self.checkpoint, self.tile_samples, self.each = directory / CHECKPOINT, tile_samples, each
        rows = Rows(study.fold, study.n_folds, trait.values, study.design)
        resuming = self.checkpoint.exists()
        # The bases come from LAPACK, whose last digits may differ on the next job's node.
        self.bases = _load(self.checkpoint, "bases") if resuming else rows.bases()
        self.segments = Segments(directory / SEGMENTS, genotypes, rows, self.bases)
        self.fits = [
            Chains(TrainingSet(rows, k, basis), genotypes.n_variants, settings)
            for k, basis in enumerate(self.bases)
        ]
        self.scores = np.zeros((len(self.fits), genotypes.n_samples))
        self.done = np.zeros((), np.int64)
        if resuming:
            for name, array in self._state().items():
                array[...] = _load(self.checkpoint, name)

    def _state(self) -> dict[str, Any]:
        state = {"done": self.done, "bases": self.bases, "scores": self.scores}
        for k, chains in enumerate(self.fits):
            state |= {f"{name}_{k}": array for name, array in chains.state().items()}
        return state

    def work_until(self, share: float) -> None:
        n_segments = len(self.segments.variants)
        seconds = cost.stage_seconds(
            self.genotypes.n_samples, self.genotypes.n_variants, self.study.n_folds
        )
        stages = [
            ("building block Grams", self._build, n_segments, seconds.building),
            ("sampling", self._sample, self.settings.passes, seconds.sampling),
            ("scoring samples", self._score, n_segments, seconds.scoring),
        ]
        steps = [
            (f"{name}, {i + 1} of {count}", action, i, total / count / sum(seconds))
            for name, action, count, total in stages
            for i in range(count)
        ]
        reached = np.cumsum([step[-1] for step in steps])
        stop = len(steps) if share == 1 else int(np.searchsorted(reached, share, "right"))
        saved = time.monotonic()
        for position in range(int(self.done), stop):
            label, action, i, _ = steps[position]
            action(i)
            self.done += 1
            if position == stop - 1 or time.monotonic() - saved >= CHECKPOINT_SECONDS:
                _save(self.checkpoint, self._state())
                saved = time.monotonic()
                percent = 100 * reached[position]
                log.info("bayes, %s: %.0f%% done (%s)", self.trait.name, percent, label)

    def _build(self, segment: int) -> None:
        self.segments.build(segment, self.tile_samples, self.each)

    def _sample(self, number: int) -> None:
        def begin(k: int) -> None:
            names = ("bayes", self.trait.name, f"training set {k}", f"pass {number}")
            self.fits[k].begin(number, random_stream(self.study.seed, *names))

        def visit(task: tuple[int, slice]) -> None:
            k, variants = task
            self.fits[k].visit(self.segments.blocks(k), variants)

        fits = range(len(self.fits))
        self.each(begin, fits)
        for segment, variants in enumerate(self.segments.variants):
            self.segments.load(segment)
            self.each(visit, [(k, variants) for k in fits])
        self.each(Chains.end, self.fits)

    def _score(self, segment: int) -> None:
        whole = self.segments.variants[segment]

        def score(tile: slice) -> None:
            total = self.scores[:, tile].copy()
            for variants in runs(whole.start, whole.stop, layout.READ):
                weights = np.column_stack([chains.weights(variants) for chains in self.fits])
                values = code_values(self.genotypes, variants)
                for j, calls in enumerate(self.genotypes.read(variants, tile)):
                    add_cross(weights[j : j + 1], values[j].take(calls)[None], total)
            self.scores[:, tile] = total

        self.each(score, runs(0, self.genotypes.n_samples, self.tile_samples))

    def result(self) -> dict[str, Any]:
        design, last = self.study.design, self.study.n_folds
        source = np.where(np.isnan(self.trait.values), last, self.study.fold)
        predicted = np.empty(len(source))
        for k, (chains, genetic) in enumerate(zip(self.fits, self.scores, strict=True)):
            if self.trait.binary:
                link = posterior.logistic_link(chains, design)
            else:
                link = posterior.linear_link(chains, genetic)
            own = source == k
            predicted[own] = (design[own] * link.fixed).sum(1) + link.slope * genetic[own]
        return {
            "predicted": np.exp(-np.logaddexp(0, -predicted)) if self.trait.binary else predicted,
            "genetic_value": link.slope * self.scores[last],
            "weights": link.slope * self.fits[last].weights(),
            "fixed": link.fixed,
            "r_hat": max(map(posterior.split_r_hat, self.fits)),
            "sampling_error": max(map(posterior.sampling_error, self.fits)),
        }


def _hand_over(directory: Path, trait: str) -> Prediction:
    path = directory / RESULT
    r_hat, error = float(_load(path, "r_hat")), float(_load(path, "sampling_error"))
    figures = f"R-hat {r_hat:.2f}; Monte Carlo error {error:.2%} of the trait's variance"
    if r_hat <= MOST_R_HAT and error <= MOST_SAMPLING_ERROR:
        log.info("bayes, %s: converged (%s)", trait, figures)
    else:
        log.warning(
            "bayes has not converged for %s (%s). Its held-out R² is still a fair measure of "
            "these weights, but they may predict less well than the model could. Compare with "
            "another validation.seed, and check the trait for outliers.",
            trait,
            figures,
        )
    for name in (CHECKPOINT, SEGMENTS):
        (directory / name).unlink(missing_ok=True)
    fields = ("predicted", "genetic_value", "weights", "fixed")
    return Prediction(**{name: _load(path, name) for name in fields})


@contextmanager
def _workers(threads: int) -> Iterator[Each]:
    with ThreadPoolExecutor(threads) as pool:

        def each(function: Callable[[Any], None], items: Iterable[Any]) -> None:
            list(pool.map(function, items) if threads > 1 else map(function, items))

        yield each


def _save(path: Path, arrays: dict[str, Any]) -> None:
    with atomic(path) as handle:
        np.savez(handle, **arrays)


def _load(path: Path, name: str) -> Any:
    try:
        with path.open("rb") as handle, np.load(handle) as arrays:
            return arrays[name]
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
        raise damaged(path) from None
