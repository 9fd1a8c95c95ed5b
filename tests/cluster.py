"""A real Dask scheduler and worker processes, on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from distributed import Client, LocalCluster


@contextmanager
def cluster(workers=2):
    """Yields a client and the worker processes, which run in another folder than the tests."""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler,
        Client(scheduler) as client,
    ):
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        processes = [
            subprocess.Popen(command, cwd="/", env=environment, stderr=subprocess.DEVNULL) for _ in range(workers)
        ]
        try:
            client.wait_for_workers(workers, timeout=120)
            yield client, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()
