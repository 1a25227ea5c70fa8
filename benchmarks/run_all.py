"""Measure everything, and write the tables and the plot of docs/benchmarks.md: run_all.py DATA [PART ...]

Each part times this package beside its peers in one process. Parts that are not named keep their last results.
The two parts that fine-tune an encoder run only if they are named.
"""

import json
import subprocess
import sys
from pathlib import Path

import aspects_and_pairs
import classification
import encoder
import few_labels
import fine_tuning
import interfaces
import jobs
import page
import pools
import processes
import quality
import scale
import solvers
import start_up
import tagging
import updating

RESULTS = Path(__file__).with_name("results.json")
PARTS = {
    "processes": processes.run,
    "start_up": start_up.run,
    "classification": classification.run,
    "messy_text": classification.run_on_messy_text,
    "aspects_and_pairs": aspects_and_pairs.run,
    "tagging": tagging.run,
    "solvers": solvers.run,
    "quality": quality.run,
    "updating": updating.run,
    "few_labels": few_labels.run,
    "pools": pools.run,
    "encoder": encoder.run,
    "interfaces": interfaces.run,
    "jobs": jobs.run,
    "scale": lambda data: scale.run(),
    "fine_tuning": fine_tuning.run,
    "aspects_and_pairs_fine_tuning": aspects_and_pairs.run_with_encoder,
}


def main(data, *names):
    if len(names) == 1:
        found = json.loads(json.dumps(PARTS[names[0]](data)), parse_float=lambda text: float(f"{float(text):.5g}"))
        results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(results | {names[0]: found}, indent=1) + "\n")
    else:
        for name in names or [*PARTS][:-2]:  # in processes of their own, so that none inherits another's memory
            subprocess.run([sys.executable, __file__, data, name], check=True)
    results = json.loads(RESULTS.read_text())
    if results.keys() == PARTS.keys():
        page.write(results)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(f"{__doc__}\nThe parts are: {' '.join(PARTS)}")
    main(*sys.argv[1:])
