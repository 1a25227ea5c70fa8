"""Fits kept on disk, so that a run that starts again skips those it finished and carries on with the last."""

import json
import time
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.memory import return_memory_to_os
from maxent_nlp.store.workspace import to_json, write_atomically
from maxent_nlp.trainers.monitor import Fit, Record
from maxent_nlp.trainers.registry import train

CHECKPOINT_SECONDS = 30.0


class Checkpoint:
    """A stand-in for `trainers.registry.train` that keeps each fit in a folder.

    The same corpus and settings ask for the same fits in the same order, so a fit is known by its number.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._n_calls = 0

    def __call__(
        self,
        objective: Objective,
        name: str,
        *,
        max_iter: int | None = None,
        tol: float | None = None,
        start: Fit | None = None,
        certify: bool = True,
    ) -> Fit:
        self._n_calls += 1
        finished_path = self._folder / f"fit-{self._n_calls}.finished"
        running_path = self._folder / f"fit-{self._n_calls}.running"
        if finished_path.exists():
            return _read(finished_path)
        earlier: list[Record] = []
        if running_path.exists():
            start = _read(running_path)
            earlier = start.history
            if max_iter:
                max_iter = max(max_iter - len(earlier), 1)
        saved_at = time.monotonic()

        def with_earlier_history(fit: Fit) -> Fit:
            later = [replace(record, iteration=record.iteration + len(earlier)) for record in fit.history]
            return replace(fit, history=earlier + later)

        def save_if_due(fit_so_far: Callable[[], Fit]) -> None:
            nonlocal saved_at
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _write(running_path, with_earlier_history(fit_so_far()))
                saved_at = time.monotonic()

        return_memory_to_os()
        fit = train(objective, name, max_iter=max_iter, tol=tol, start=start, on_iteration=save_if_due, certify=certify)
        fit = with_earlier_history(fit)
        return_memory_to_os()
        _write(finished_path, fit)
        running_path.unlink(missing_ok=True)
        return fit


def _write(path: Path, fit: Fit) -> None:
    facts = to_json([fit.stopped, bool(fit.converged), [astuple(record) for record in fit.history]])
    arrays: dict[str, Any] = {"facts": np.frombuffer(facts, np.uint8), "weights": fit.weights}
    if fit.state is not None:
        arrays["state"] = fit.state
    write_atomically(path, lambda file: np.savez(file, **arrays))


def _read(path: Path) -> Fit:
    with np.load(path, allow_pickle=False) as arrays:
        stopped, converged, records = json.loads(arrays["facts"].tobytes())
        history = [Record(n, float(objective), measure, float(value)) for n, objective, measure, value in records]
        return Fit(arrays["weights"], stopped, converged, history, arrays.get("state"))
