"""Which of a column's numbers look like codes for missing, such as −3 or 999."""

import re
from collections.abc import Collection

import numpy as np

# 7 to 9, 66 to 99, 97, 998, 99.9, 9999.99 and so on; below zero also UK Biobank's own.
_HIGH = re.compile(r"9+[678]|9+(\.9+)?|([678])\2+|[78]")
_LOW = re.compile(rf"-({_HIGH.pattern}|[1-6]|10|11+|100+|121|313|818)")
COMMON = 5  # samples with one value, which no thin tail gives


def likely_codes(values: np.ndarray, also: Collection[float] = ()) -> list[float]:
    """Those at either end that stand apart from the other values. `also` may be codes too."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)

    def run(ordered: np.ndarray, pattern: re.Pattern[str]) -> int:
        # Two values must remain, or there is nothing to stand apart from.
        usual = (v in also or pattern.fullmatch(f"{v:.15g}") for v in ordered[:-2])
        return next((n for n, found in enumerate(usual) if not found), max(len(ordered) - 2, 0))

    n_low, n_high = run(levels, _LOW), run(levels[::-1], _HIGH)
    # Each end is judged without the other's candidates first, as 999 would hide a −1.
    inner = slice(n_low if n_low + n_high + 2 <= len(levels) else 0, None)
    high = _apart(levels[inner], counts[inner], n_high)
    end = len(levels) - high
    n_low = min(n_low, end - 2)
    low = _apart(-levels[:end][::-1], counts[:end][::-1], n_low)
    n_negative = int((levels < 0).sum())
    if low < n_negative <= n_low:
        # Beside a −999, a −1 is judged without it.
        rest = slice(low, end)
        low = n_negative if _negatives_are_codes(levels[rest], counts[rest]) else low
    return [*levels[:low].tolist(), *levels[end:].tolist()]


def _apart(levels: np.ndarray, counts: np.ndarray, most: int) -> int:
    """How many of the `most` highest levels lie beyond a gap that no tail explains."""
    for n in range(most, 0, -1):
        others, weights, codes = levels[:-n], counts[:-n], np.abs(levels[-n:])
        gap, width = levels[-n] - others[-1], others[-1] - others[0]
        if gap <= 1.5 * np.diff(others[-COMMON:]).max():
            continue
        sharp_edge = weights[others >= others[-1] - width / 10].sum() >= COMMON
        if 0 < codes.max() < 9:  # a count's tail often ends in a lone 7 or 8
            if sharp_edge and gap > 2 * width:
                return n
        elif (
            gap > 2 * width
            or (gap > width / 2 and sharp_edge)
            or (gap > 4 * _sd(others, weights) and gap > width / 2 and codes.max() >= 99)
            or (counts[-n:].max() >= 3 and weights[others > others[-1] - gap].sum() >= 4 * COMMON)
        ):
            return n
    return 0


def _negatives_are_codes(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the negative levels are foreign to a column that is otherwise 0 or more."""
    n = int((levels < 0).sum())
    codes, others, theirs, weights = levels[:n], levels[n:], counts[:n], counts[n:]
    if np.mean(others % 1 != 0) > 0.5:  # measurements, whose only negative values are whole
        return bool(theirs.sum() > 1 or others[0] == 0 or others[0] > _sd(others, weights))
    count = dict(zip(levels.tolist(), counts.tolist(), strict=True))
    zero, one, two = (count.get(level, 0) for level in (0, -1, -2))
    is_scale = np.array_equal(levels, -levels[::-1]) and 5 * theirs.sum() > weights.sum()
    if is_scale or (two > 0 and two < one < zero < 10 * one):  # such as −2 to 2, or a tail
        return False
    starts_full = 2 * weights[0] >= weights.max()
    if others[0] - codes[0] > n:  # whole numbers are skipped on the way down
        is_far = others[0] - codes[-1] > 2 * _sd(others, weights)
        repeats = any(count[code] >= 3 and code + 1 not in count for code in codes)
        return bool(is_far or ((starts_full or repeats) and _steps_by_one(others)))
    is_cliff = starts_full and theirs.max() * (2 if len(others) > 10 else 5) <= weights[0]
    return bool(is_cliff or (theirs.max() >= max(2 * weights[0], COMMON) and len(others) > 2))


def _steps_by_one(levels: np.ndarray) -> bool:
    """Unlike doses of −10, 0, 10 and 20."""
    return bool(np.diff(levels).min() <= 1)


def _sd(levels: np.ndarray, counts: np.ndarray) -> float:
    deviations = levels - np.average(levels, weights=counts)
    return float(np.average(deviations**2, weights=counts) ** 0.5)
