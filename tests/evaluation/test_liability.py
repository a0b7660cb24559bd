"""The liability-scale R², against people whose liability was simulated."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from stores import splits_of, study_of, trait_of

from genofit.evaluation.liability import liability_r2
from genofit.scoring.evaluate import score_metrics_in_study


def estimate(rng, truth, prevalence, covariate_share, is_case_control):
    """Return `r2_liability` of a score that makes up `truth` of the variance in liability."""
    n_people = round(300 / prevalence)
    score, noise = rng.normal(size=(2, n_people))
    sex = rng.choice([-1.0, 1.0], n_people)
    liability = truth**0.5 * score + covariate_share**0.5 * sex
    liability += (1 - truth - covariate_share) ** 0.5 * noise
    is_case = liability > np.quantile(liability, 1 - prevalence)
    rows = np.arange(n_people)
    if is_case_control:
        rows = np.concatenate([rows[is_case], rows[~is_case][:300]])
    study = study_of(sex[rows, None] if covariate_share else np.empty((len(rows), 0)))
    splits = splits_of(np.arange(len(rows)) % 3, 3)
    trait = trait_of("ill", is_case[rows].astype(float), splits, binary=True)
    [metrics] = score_metrics_in_study(study, trait, score[rows], prevalence)
    return metrics.summary_row()["r2_liability"]


@pytest.mark.parametrize("is_case_control", [False, True])
@pytest.mark.parametrize("covariate_share", [0, 0.15])
@pytest.mark.parametrize(
    ("truth", "prevalence"), [(0.3, 0.005), (0.3, 0.2), (0.1, 0.02), (0, 0.05)]
)
@pytest.mark.slow
def test_it_is_right_on_average(truth, prevalence, covariate_share, is_case_control):
    rng = np.random.default_rng(0)
    n_studies = 12 if is_case_control or prevalence > 0.1 else 3
    estimates = [
        estimate(rng, truth, prevalence, covariate_share, is_case_control) for _ in range(n_studies)
    ]
    assert np.mean(estimates) == pytest.approx(truth, abs=0.03)


def test_a_perfect_prediction_stays_below_one_and_a_reversed_one_explains_nothing():
    liability = np.random.default_rng(0).normal(size=(2000, 1))
    is_case = (liability[:, 0] > 2).astype(float)
    probability = LogisticRegression().fit(liability, is_case).predict_proba(liability)[:, 1]
    assert 0.95 < liability_r2(is_case, probability, 0.02) < 1
    assert liability_r2(is_case, 1 - probability, 0.02) == 0
    assert 0 < liability_r2(is_case, is_case, 0.02) < 1
