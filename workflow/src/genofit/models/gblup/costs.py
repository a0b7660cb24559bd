"""The time and memory that the mixed models are expected to take."""

from genofit.costs import MB, SCIPY_MB, Cost, Shape, reading_seconds, study_mb

SPARE_MB = 150  # for arrays that are worked on in batches
BYTES_PER_NUMBER = 8

# These are for one training set of one trait, by its number of observations.
SECONDS_PER_CUBED_OBSERVATION = 5.5e-11
SECONDS_PER_SQUARED_OBSERVATION = 5e-8


def largest_system(shape: Shape, is_joint: bool) -> int:
    """Return the most observations that are solved for at once."""
    return sum(shape.observations) if is_joint else max(shape.observations)


def mixed_model_cost(shape: Shape, n_dense_terms: int, is_joint: bool) -> Cost:
    """Return the cost of fitting all of `shape.traits`, each with that many non-diagonal terms.

    A dense term is a relationship matrix or a Gaussian kernel. `is_joint` says whether the traits
    make one model. The disk holds each trait's matrix for reliabilities, in single precision.
    """
    n_numbers = _numbers_in_square_matrices(shape, n_dense_terms, is_joint)
    n_numbers += _numbers_in_tables(shape, is_joint)
    precision_mb = 4 * shape.samples**2 / MB
    return Cost(
        seconds=_seconds(shape, n_dense_terms, is_joint),
        memory_mb=SCIPY_MB + SPARE_MB + study_mb(shape) + BYTES_PER_NUMBER * n_numbers / MB,
        disk_mb=shape.traits * precision_mb,
        start_seconds=2,
    )


def _numbers_in_square_matrices(shape: Shape, n_dense_terms: int, is_joint: bool) -> float:
    """Return the most numbers held at once in matrices of individuals or observations squared.

    It is the peak over the phases of fitting a mixed model with `n_dense_terms` relationship
    matrices. `is_joint` says whether all traits make one model.
    """
    kinship = shape.samples**2
    while_loading = 2 * kinship
    # REML holds each term's matrix, and their sum.
    during_reml = kinship + (n_dense_terms + 1) * max(shape.observations) ** 2
    # The final fit holds the inverse, a part of it, and the precision in half the bytes.
    during_final_fit = 1.5 * kinship + 1.5 * largest_system(shape, is_joint) ** 2
    during_eigendecomposition = 6 * kinship if is_joint else 0
    return max(while_loading, during_reml, during_final_fit, during_eigendecomposition)


def _numbers_in_tables(shape: Shape, is_joint: bool) -> float:
    """Return the most numbers held at once in arrays that are not square in the individuals.

    They are a mixed model's designs, reduced records (individuals' means, and contrasts), fitted
    values and genotypes. A joint model holds all its traits' at once.
    """
    n_effects = shape.columns + shape.levels
    reduced_records = 4 * max(shape.observations) * n_effects + 6 * n_effects**2
    values_of_fits = 3 * shape.fits * shape.samples
    n_traits_at_once = shape.traits if is_joint else 1
    designs = 4 * shape.records * shape.columns
    genotypes_read_at_once = 750 * shape.samples
    return n_traits_at_once * (reduced_records + values_of_fits) + designs + genotypes_read_at_once


def _seconds(shape: Shape, n_dense_terms: int, is_joint: bool) -> float:
    """Return the CPU seconds of all the fits of all the traits.

    In each training set, REML fits each trait by itself, with `n_dense_terms` relationship
    matrices. A joint model then learns the covariances among traits, and solves for all at once.
    The factors are empirical.
    """
    n_observations = max(shape.observations)
    # Every fit but the final one lacks a fold.
    share_in_training = 1 - 1 / max(shape.folds, 2)
    n_full_fits = 1 + (shape.fits - 1) * share_in_training**3
    with_one_term = (
        SECONDS_PER_CUBED_OBSERVATION * n_observations**3
        + SECONDS_PER_SQUARED_OBSERVATION * n_observations**2
    )
    trait_alone = 0.1 + with_one_term * (1 + n_dense_terms // 2)
    training_set = shape.traits * trait_alone
    if is_joint:
        stochastic_em = 3 + 1e-7 * shape.samples**2 * shape.traits
        joint_solution = 3e-11 * largest_system(shape, is_joint) ** 3
        training_set += stochastic_em + joint_solution
        if shape.folds_by_trait:  # the baseline is then a joint model too
            training_set += joint_solution
    weights_and_reliabilities = 5 * reading_seconds(shape) + 2e-11 * shape.samples**3
    return 1 + n_full_fits * training_set + shape.traits * weights_and_reliabilities
