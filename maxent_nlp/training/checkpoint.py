"""Fits kept on disk, so that a run that starts again skips those it finished and carries on with the last."""

import json
import time
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.store.workspace import to_json, write
from maxent_nlp.trainers.monitor import Fit, Record
from maxent_nlp.trainers.registry import train

CHECKPOINT_SECONDS = 30.0


class Checkpoint:
    """Stands in for `trainers.registry.train`. The same corpus and settings ask for the same fits in the same order."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._calls = folder, 0

    def __call__(self, objective: Objective, name: str, **how: Any) -> Fit:
        self._calls += 1
        finished, running = (self._folder / f"fit-{self._calls}.{stage}" for stage in ("finished", "running"))
        if finished.exists():
            return _read(finished)
        earlier: list[Record] = []
        if running.exists():
            how["start"] = _read(running)
            earlier = how["start"].history
            if how.get("max_iter"):
                how["max_iter"] = max(how["max_iter"] - len(earlier), 1)
        saved_at = time.monotonic()

        def continued(fit: Fit) -> Fit:
            later = [replace(record, iteration=record.iteration + len(earlier)) for record in fit.history]
            return replace(fit, history=earlier + later)

        def checkpoint(fit_so_far: Callable[[], Fit]) -> None:
            nonlocal saved_at
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _write(running, continued(fit_so_far()))
                saved_at = time.monotonic()

        how["on_iteration"] = checkpoint
        release_freed()
        fit = continued(train(objective, name, **how))
        release_freed()
        _write(finished, fit)
        running.unlink(missing_ok=True)
        return fit


def _write(path: Path, fit: Fit) -> None:
    facts = to_json([fit.stopped, bool(fit.converged), [*map(astuple, fit.history)]])
    arrays: dict[str, Any] = {"facts": np.frombuffer(facts, np.uint8), "weights": fit.weights}
    if fit.state is not None:
        arrays["state"] = fit.state
    write(path, lambda file: np.savez(file, **arrays))


def _read(path: Path) -> Fit:
    with np.load(path, allow_pickle=False) as arrays:
        stopped, converged, records = json.loads(arrays["facts"].tobytes())
        history = [Record(n, float(objective), measure, float(value)) for n, objective, measure, value in records]
        return Fit(arrays["weights"], stopped, converged, history, arrays.get("state"))
