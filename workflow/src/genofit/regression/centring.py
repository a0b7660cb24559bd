"""Taking values about the means of their groups."""

import numpy as np


def centred_within(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a vector or a matrix less the mean of the rows that share each row's label.

    Where those rows are all equal, the result is exactly 0.
    """
    _, first_row, label_index, counts = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    centred = np.array(values, float)
    for column in np.atleast_2d(centred.T):
        column -= column[first_row][label_index]
        column -= (np.bincount(label_index, column) / counts)[label_index]
    return centred
