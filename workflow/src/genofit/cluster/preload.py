"""Loaded by each Slurm worker, so that it gives its allocation back once its scheduler is gone.

dask would first wait for the tasks that are running, which may take hours and serve nobody.
"""

import os
import shutil
import threading
from typing import Any

_GRACE_SECONDS = 5


def dask_teardown(worker: Any) -> None:
    def leave() -> None:
        shutil.rmtree(worker.local_directory, ignore_errors=True)
        os._exit(0)

    timer = threading.Timer(_GRACE_SECONDS, leave)
    timer.daemon = True
    timer.start()
