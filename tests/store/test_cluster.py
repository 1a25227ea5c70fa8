import os
import socket
import sys

import numpy as np
import pytest

from maxent_nlp import Classifier
from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.store import cluster


def test_two_workers_match_one_machine_even_if_one_is_killed(pairs, templates, write, work, start_cluster, monkeypatch):
    path, settings = write(pairs), {"l2": 1.0, "trainer": "lbfgs", "tol": 5e-3}
    expected = Classifier(templates, **settings).fit_file(path).history_[-1].objective
    with start_cluster() as (address, workers):
        steady = Classifier(templates, **settings).fit_file(path, scheduler=address)
        assert steady.history_[-1].objective == pytest.approx(expected, rel=1e-6)
        tuned = Classifier(templates, max_iter=2).fit_file(path, scheduler=address)
        assert tuned.training_["held_out_accuracy"] > 0.6

        loss_gradient, calls, lost = FlatObjective.loss_gradient, [], []

        def kill_at_the_fifth(objective, weights):
            calls.append(None)
            if len(calls) == 5:
                client = objective.shards.cluster._client
                holder = next(iter(client.who_has(objective.shards.groups).values()))[0]
                pid = client.run(os.getpid, workers=[holder])[holder]
                lost.append(next(worker for worker in workers if worker.pid == pid))
                lost[0].kill()
            return loss_gradient(objective, weights)

        monkeypatch.setattr(FlatObjective, "loss_gradient", kill_at_the_fifth)
        shaken = Classifier(templates, **settings).fit_file(path, scheduler=address)
        assert lost[0].poll() == -9
        assert np.array_equal(shaken.model_.weights, steady.model_.weights)

        for worker in workers:
            worker.kill()
        monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.3)
        monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.1)
        with pytest.raises(TrainingError, match="no worker"):
            Classifier(templates).fit_file(path, scheduler=address)
    assert not list(work.glob("maxent*"))


def test_an_unreachable_scheduler(pairs, write, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as not_listening, pytest.raises(TrainingError, match="Cannot reach a Dask scheduler"):
        not_listening.bind(("127.0.0.1", 0))
        Classifier("fast").fit_file(write(pairs), scheduler=f"tcp://127.0.0.1:{not_listening.getsockname()[1]}")


def test_refusals_that_need_no_connection(pairs, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TrainingError, match=r"dask\[distributed\]"):
        Classifier("fast").fit_file(write(pairs), scheduler="unused")
    with pytest.raises(TrainingError, match="Use 'lbfgs'"):
        Classifier("fast", trainer="sdca").fit_file(write(pairs), scheduler="unused")
