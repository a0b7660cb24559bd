"""What any genome-wide model gives for one trait."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Prediction:
    """All but `predicted` come from the fit on all training samples, in log-odds if binary."""

    predicted: np.ndarray  # held out for every phenotyped sample; a probability if binary
    genetic_value: np.ndarray
    weights: np.ndarray | None  # on Z; None when the model is not linear
    fixed: np.ndarray  # on the study's design
