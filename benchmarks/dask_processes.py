"""A real `dask scheduler` and `dask worker`s on the loopback interface."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

_LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def cluster(n_workers=2):
    """Yield the scheduler's address and the workers' processes. No nanny replaces a worker that is killed."""
    from distributed import Client

    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *_LOCAL]
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "scheduler.json"
        try:
            start("scheduler", "--port", 0, "--scheduler-file", file)
            for _ in range(n_workers):
                start("worker", "--scheduler-file", file, "--nthreads", 1, "--no-nanny", "--local-directory", scratch)
            while not (file.exists() and file.read_text().rstrip().endswith("\n}")):
                if processes[0].poll() is not None:
                    raise RuntimeError("dask scheduler did not start")
                time.sleep(0.1)
            address = json.loads(file.read_text())["address"]
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(n_workers, timeout=120)
            yield address, processes[1:]
        finally:
            for process in processes:
                process.kill()
                process.wait()
