import random
import time

import pytest

from maxent_nlp.runtime import parallel
from maxent_nlp.runtime.parallel import OrderedStages, thread_map


def relayed(n_jobs, visit):
    relay = OrderedStages()

    def stages(job):
        visit(job, None)
        return [lambda stage=stage: visit(job, stage) for stage in range(3)]

    return list(thread_map(lambda job: relay.run(job, lambda: stages(job)), range(n_jobs)))


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 4)


@pytest.mark.parametrize("n_jobs", [3, 20])
def test_each_stage_of_a_relay_takes_the_jobs_in_order(n_jobs):
    seen = {None: [], 0: [], 1: [], 2: []}

    def visit(job, stage):
        time.sleep(random.Random(f"{job} {stage}").random() / 500)
        seen[stage].append(job)
        return job, stage

    assert relayed(n_jobs, visit) == [[(job, stage) for stage in range(3)] for job in range(n_jobs)]
    assert seen[0] == seen[1] == seen[2] == list(range(n_jobs))


@pytest.mark.parametrize("n_jobs", [3, 20])
@pytest.mark.parametrize("failing", [(0, None), (1, None), (0, 1), (2, 2)])
def test_a_failed_job_is_reported_and_leaves_none_waiting(n_jobs, failing):
    with pytest.raises(ZeroDivisionError):
        relayed(n_jobs, lambda job, stage: 1 / ((job, stage) != failing))
