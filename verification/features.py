"""The features that a study may have, and the pairs of them that genofit refuses.

To add a feature, give it an entry in FEATURES, and list in REFUSED what it cannot go with. A level
that is only config needs nothing more. One that needs other data also needs a field of `Recipe`,
which simulation.py reads.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

Scenario = tuple[str, ...]  # the name of one level of each feature


@dataclass(frozen=True)
class Recipe:
    """How one study is simulated and configured. Each level of a feature sets some fields."""

    model: Mapping[str, Any] = field(default_factory=dict)  # its entry under `models`
    config: Mapping[str, Any] = field(default_factory=dict)  # further sections of the config
    is_slow: bool = False  # such a study is run less often
    is_sampled: bool = False  # its fit has Monte Carlo error
    is_linear: bool = True  # its genetic values are linear in the genotypes

    n_samples: int = 200
    population: str = "unrelated"
    genotypes: str = "calls"
    n_traits: int = 1
    has_heavy_tails: bool = False
    zero_share: float | None = None  # the share of the values that are cut off at 0
    prevalence: float | None = None  # the share of cases, if the trait is binary
    has_covariates: bool = False
    has_weights: bool = False
    has_repeats: bool = False
    has_blocks: bool = False
    is_joint: bool = False
    n_groups: int | None = None  # whole families are held out, in so many groups at most
    has_given_folds: bool = False

    @property
    def holds_out_records(self) -> bool:
        """Whether an individual's traits are held out apart."""
        return self.config.get("validation", {}).get("hold_out") == "records"


def _validation(**settings: Any) -> dict[str, Any]:
    """Return the field of a recipe that gives the config these keys under `validation`."""
    return {"config": {"validation": settings}}


# By feature and level: the fields of the recipe that the level sets. No two levels share a name.
FEATURES: dict[str, dict[str, dict[str, Any]]] = {
    "model": {
        "ridge": {"model": {"estimator": "ridge"}},
        "linear": {"model": {"estimator": "linear"}, "is_slow": True},
        "class_path": {
            "model": {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 300}}
        },
        "gblup": {"model": {"estimator": "gblup"}},
        "gaussian": {
            "model": {"estimator": "gblup", "params": {"kernel": "gaussian"}},
            "is_linear": False,
            "is_slow": True,
        },
        "bayes": {"model": {"estimator": "bayes"}, "is_sampled": True, "is_slow": True},
        "blend": {
            "model": {"estimator": "blend"},
            "is_sampled": True,
            "is_linear": False,
            "is_slow": True,
        },
    },
    "trait": {
        "normal": {},
        "heavy_tailed": {"has_heavy_tails": True},
        "zero_rich": {"zero_share": 0.7},
        "binary": {"prevalence": 0.3},
        "rare_cases": {"prevalence": 0.05},
    },
    "population": {
        "unrelated": {},
        "families": {"population": "families"},
        "structure": {"population": "structure"},
    },
    "genotypes": {
        "calls": {},
        "dosages": {"genotypes": "dosages"},
        "rare_variants": {"genotypes": "rare_variants"},
    },
    "covariates": {"no_covariates": {}, "covariates": {"has_covariates": True}},
    "weights": {"no_weights": {}, "weights": {"has_weights": True}},
    "repeated": {"single_records": {}, "repeated": {"has_repeats": True}},
    "random": {"no_random": {}, "random": {"has_blocks": True}},
    "joint": {
        "alone": {},
        "joint": {"is_joint": True, "n_traits": 2, "is_sampled": True, "is_slow": True},
    },
    "validation": {
        "folds": {},
        "folds_and_test": _validation(test=0.25),
        "test_only": _validation(folds=0, test=0.25),
        "repeats": _validation(repeats=2),
        "stratified": _validation(stratify_by="y"),
        "grouped": _validation(group_by="group") | {"n_groups": 50},
        "each_group": _validation(group_by="group", folds="groups") | {"n_groups": 8},
        "held_out_records": _validation(hold_out="records") | {"n_traits": 2},
        "given_folds": {"has_given_folds": True},
    },
    "size": {"small": {}, "large": {"n_samples": 500, "is_slow": True}},
}

MODELS_WITHOUT_RECORDS = ("ridge", "linear", "class_path", "bayes")
# The pairs of levels that genofit refuses. A test checks that it does.
REFUSED = [
    *product(MODELS_WITHOUT_RECORDS, ("weights", "repeated", "random")),
    *product((*MODELS_WITHOUT_RECORDS, "blend"), ("joint",)),
]

# A design has these levels only as often as its pairs need, since they multiply a study's cost.
COSTLY_LEVELS = ("large", "joint")

FEATURE_OF_LEVEL = {level: feature for feature, levels in FEATURES.items() for level in levels}


def scenario_with(*levels: str) -> Scenario:
    """Return the scenario that has these levels, and the first level of each other feature."""
    chosen = {FEATURE_OF_LEVEL[level]: level for level in levels}
    return tuple(chosen.get(feature, next(iter(FEATURES[feature]))) for feature in FEATURES)


def recipe_of(scenario: Scenario) -> Recipe:
    """Return the recipe that the scenario's levels make together."""
    fields: dict[str, Any] = {}
    for level in scenario:
        fields = merged(fields, FEATURES[FEATURE_OF_LEVEL[level]][level])
    return Recipe(**fields)


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Return two nested dictionaries as one. Where both have a plain value, the second wins."""
    result = dict(first)
    for key, value in second.items():
        if isinstance(value, dict) and key in result:
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result
