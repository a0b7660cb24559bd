"""What every distributed scheduler here shares: its settings, and its client."""

import logging
from typing import Any

import numpy as np
from dask import delayed
from distributed import Client

from genofit.cluster.workers import Section

# dask cannot start without its web server, so it gets a port that only this machine reaches.
NO_DASHBOARD = "127.0.0.1:0"
_SMALL_BYTES = 2**20


def distributed_settings(dask: Section) -> dict[str, Any]:
    timeout = f"{dask['worker_timeout']}s"
    return {
        "distributed.comm.timeouts.connect": timeout,
        "distributed.comm.timeouts.tcp": timeout,
        # A worker deep in compiled code misses heartbeats. A dead one drops its connection.
        "distributed.scheduler.worker-ttl": None,
        # Time limits and preemption end workers through no fault of their tasks.
        "distributed.scheduler.allowed-failures": 10,
        # A worker whose memory is mostly libraries would pause, and never resume.
        "distributed.worker.memory.pause": False,
    }


class RecoveringClient(Client):
    """dask-ml's solvers scatter their coefficients at each step, and scattered data dies with
    its worker. As part of the graph it does not, and takes no round trip."""

    def scatter(self, data: Any, *args: Any, **options: Any) -> Any:
        if isinstance(data, np.ndarray) and data.nbytes <= _SMALL_BYTES and not (args or options):
            return delayed(data.copy())
        return super().scatter(data, *args, **options)


def quieten_distributed() -> None:
    logging.getLogger("distributed").setLevel(logging.WARNING)


def close_web_server(cluster: Any) -> None:
    async def stop() -> None:
        cluster.scheduler.http_server.stop()

    cluster.sync(stop)
