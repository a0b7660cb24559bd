"""A small simulated factorial or diallel, and a plain dense model of it."""

import numpy as np
import pandas as pd

N_LINES = 36
N_VARIANTS = 120
FIRST_POOL = np.arange(20)
SECOND_POOL = np.arange(20, N_LINES)


def inbred_calls(rng, in_second_pool):
    """Return lines × variants. The two pools differ much in their allele frequencies."""
    frequency = np.random.default_rng(0).uniform(0.1, 0.9, (2, N_VARIANTS))
    drawn = rng.random((len(in_second_pool), N_VARIANTS))
    return 2.0 * (drawn < frequency[np.asarray(in_second_pool, int)])


def simulate_hybrids(one_pool=False, seed=1, n_hybrids=170):
    """Return the lines' calls, and records with the lines' numbers `a` and `b`, and the trait."""
    rng = np.random.default_rng(seed)
    calls = inbred_calls(rng, np.isin(np.arange(N_LINES), [] if one_pool else SECOND_POOL))
    if one_pool:
        pairs = rng.permuted(np.column_stack(np.triu_indices(N_LINES, 1)), axis=1)
    else:
        pairs = np.array([(a, b) for a in FIRST_POOL for b in SECOND_POOL])
    a, b = rng.permutation(pairs)[:n_hybrids].T
    gca = calls @ rng.normal(size=N_VARIANTS)
    dominance = np.abs(calls[a] - calls[b]) @ rng.normal(1, 1.5, N_VARIANTS)
    value = (gca[a] + gca[b]) / gca.std() + 0.8 * dominance / dominance.std()
    return calls, pd.DataFrame({"a": a, "b": b, "y": value + 0.5 * rng.normal(size=n_hybrids)})


def named(records):
    """Return the records as a user's table has them."""
    names = {"dent": "s" + records.a.astype(str), "flint": "s" + records.b.astype(str)}
    return pd.DataFrame(names).join(records.drop(columns=["a", "b"]))


def dense_terms(calls, records, rows, columns):
    """Return the matrix of each GCA term and of SCA, between two lists of pairs of lines."""
    calls = calls[:, np.ptp(calls, axis=0) > 0]
    z = calls / calls.std(axis=0) / calls.shape[1] ** 0.5
    one_pool = bool(set(records.a) & set(records.b))
    pools = [np.unique(records[["a", "b"]])] * 2 if one_pool else [records.a, records.b]
    first, second = (z - z[np.unique(pool)].mean(axis=0) for pool in pools)
    (a, b), (c, d) = np.transpose(rows), np.transpose(columns)
    ac, bd = first[a] @ first[c].T, second[b] @ second[d].T
    if not one_pool:
        return [ac, bd, ac * bd]
    ad, bc = first[a] @ first[d].T, first[b] @ first[c].T
    return [ac + ad + bc + bd, ac * bd + ad * bc]
