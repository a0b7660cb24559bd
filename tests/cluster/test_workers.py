"""How a worker's size follows from the estimate, the config and the site."""

from dataclasses import replace

import pytest

from genofit.cluster.notebook import read_arguments
from genofit.cluster.site import Site
from genofit.cluster.workers import WorkerSize, size_worker
from genofit.errors import ConfigError

DEFAULTS = read_arguments({})
SITE = Site("main", None, None, 16, 20_000, 60, True, False, None)
ESTIMATE = WorkerSize(cores=2, memory_mb=4000, minutes=120)


@pytest.mark.parametrize(
    ("site", "settings", "expected"),
    [
        (SITE, {}, WorkerSize(2, 4000, 60)),
        (SITE, {"worker_cores": 4, "worker_minutes": 5}, WorkerSize(4, 8000, 5)),
        (SITE, {"worker_memory_mb": 500}, WorkerSize(2, 500, 60)),
        (SITE, {"max_memory_mb": 2500}, WorkerSize(1, 2500, 60)),
        (replace(SITE, whole_node=True), {}, WorkerSize(10, 20_000, 60)),
        (replace(SITE, cpus=1, memory_mb=None, minutes=None), {}, WorkerSize(1, 4000, 120)),
    ],
)
def test_an_estimate_bends_to_the_site_and_the_config(site, settings, expected):
    config = DEFAULTS | settings
    assert size_worker(config, config, site, ESTIMATE) == expected


@pytest.mark.parametrize(
    ("key", "most"), [("worker_cores", 16), ("worker_memory_mb", 20_000), ("worker_minutes", 60)]
)
def test_a_size_that_the_site_would_never_grant_is_refused_with_the_line_to_write(key, most):
    config = DEFAULTS | {key: most + 1}
    with pytest.raises(ConfigError) as error:
        size_worker(config, config, SITE, ESTIMATE)
    assert error.value.problem.endswith(f"dask: {{{key}: {most}}}")
