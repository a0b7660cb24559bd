"""An interaction: what two loci do together, beyond the sum of what each does.

    value = effect × clip(Σ_p Σ_q c_pq x^p y^q)

x and y are the two dosages less their means, and the powers run from 0 to 2. Dominance is the
interaction of a locus with itself. The lower powers make the sum uncorrelated with each dosage in
the training set, so that an interaction takes nothing from the breeding values.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genofit.study.genotypes import Genotypes

N_POWERS = 3
PRODUCT = (1, 1)
DOMINANCE = (2, 0)
# The products in which one locus, or both, acts by its dominance.
PRODUCTS_WITH_DOMINANCE = ((2, 1), (1, 2), (2, 2))
# A term is left out if the lower powers explain all but this share of its squares. That happens to
# the square of a dosage that takes only two values, as in inbred lines.
NEGLIGIBLE_SHARE = 1e-8

# It gives every sample's dosage at a variant, less the training mean, with NaN where it is missing.
DosageReader = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Interaction:
    """One term of this module's equation."""

    variants: tuple[int, int]  # their indices among the model's variants
    coefficients: np.ndarray  # c, which gives the sum a variance of 1 in the training set
    # The sum's range in the training set. Two rare alleles could otherwise give a huge value.
    low: float
    high: float
    effect: float = 1.0

    @classmethod
    def of_powers(
        cls, variants: tuple[int, int], powers: tuple[int, int], read: DosageReader
    ) -> "Interaction | None":
        """Return the part of x^p y^q that no lower powers explain, or None if there is none.

        `read` gives the dosages of the training set.
        """
        terms = _terms(*map(read, variants))
        terms = terms[~np.isnan(terms).any(axis=(1, 2))]
        is_lower = np.zeros((N_POWERS, N_POWERS), bool)
        is_lower[: powers[0] + 1, : powers[1] + 1] = True
        is_lower[powers] = False
        highest = terms[:, powers[0], powers[1]]
        coefficients = np.zeros((N_POWERS, N_POWERS))
        coefficients[powers] = 1
        coefficients[is_lower] = -np.linalg.lstsq(terms[:, is_lower], highest, rcond=None)[0]
        values = np.tensordot(terms, coefficients, 2)
        if values @ values <= NEGLIGIBLE_SHARE * (highest @ highest):
            return None
        scale = values.std()
        return cls(variants, coefficients / scale, values.min() / scale, values.max() / scale)

    @property
    def is_dominance(self) -> bool:
        """Whether it is that of a locus with itself."""
        return self.variants[0] == self.variants[1]

    def values(self, read: DosageReader) -> np.ndarray:
        """Return what it adds to each sample's genetic value; 0 where either call is missing."""
        total = np.tensordot(_terms(*map(read, self.variants)), self.coefficients, 2)
        return np.asarray(self.effect * np.nan_to_num(np.clip(total, self.low, self.high)))

    def scaled(self, factor: float) -> "Interaction":
        """Return the interaction whose values are these times the factor."""
        return replace(self, effect=float(factor * self.effect))

    def to_json(self) -> dict[str, Any]:
        """Return it as the entry that workflow/schemas/model.schema.yaml describes."""
        return {
            "variants": list(self.variants),
            "coefficients": self.coefficients.ravel().tolist(),
            "low": self.low,
            "high": self.high,
            "effect": self.effect,
        }

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Interaction":
        """Return the interaction that `to_json` described."""
        first, second = map(int, entry["variants"])
        coefficients = np.reshape(entry["coefficients"], (N_POWERS, N_POWERS))
        return cls((first, second), coefficients, entry["low"], entry["high"], entry["effect"])


def _terms(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return x^p y^q as samples × p × q. A sample with a missing call has NaN among its terms."""
    of_first = np.vander(first, N_POWERS, increasing=True)
    of_second = np.vander(second, N_POWERS, increasing=True)
    return of_first[:, :, None] * of_second[:, None, :]


def centred_dosages(dosages: np.ndarray, mean: float) -> np.ndarray:
    """Return one variant's dosages less their mean, with NaN for the negative code of a gap."""
    return np.where(dosages < 0, np.nan, dosages.astype(float) - mean)


def dosage_reader(genotypes: Genotypes) -> DosageReader:
    """Return a reader of these genotypes, which reads each variant from the store only once."""
    known: dict[int, np.ndarray] = {}

    def read(variant: int) -> np.ndarray:
        if variant not in known:
            [dosages] = genotypes.read(slice(variant, variant + 1))
            known[variant] = centred_dosages(dosages, genotypes.mean[variant])
        return known[variant]

    return read


def total_values(interactions: Sequence[Interaction], read: DosageReader) -> Any:
    """Return each sample's sum over the interactions, or a plain 0 if there are none."""
    return sum(interaction.values(read) for interaction in interactions)
