"""The kinds of job: what each refuses, which problems it poses, and how their solutions make one model."""

from maxent_nlp.data.dataset import TaskKind
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.store.in_memory import MemoryStore
from maxent_nlp.store.protocol import Store, TrainingData
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.options import Options
from maxent_nlp.training.problems.protocol import Job, RunTrainer, Start
from maxent_nlp.training.starts.cold import COLD_START
from maxent_nlp.training.tasks.base import Task
from maxent_nlp.training.tasks.classification import MulticlassTask, MultiLabelTask
from maxent_nlp.training.tasks.tagging import TaggingTask

TASKS: dict[TaskKind, type[Task]] = {
    "multiclass": MulticlassTask,
    "multi-label": MultiLabelTask,
    "tagging": TaggingTask,
}
IN_MEMORY = MemoryStore()


def make_task(
    data: TrainingData,
    file: TemplateFile,
    options: Options,
    start: Start = COLD_START,
    store: Store = IN_MEMORY,
    run_trainer: RunTrainer = train,
) -> Task:
    """Return the task that suits these examples, or raise if it cannot be done as asked."""
    # Unless the user has set the penalty, only the ratios of the example weights matter.
    uses_preset = any(template.built_in for template in file.templates)
    user_set_l2 = options.l2 is not None or (file.settings.l2 is not None and not uses_preset)
    if not user_set_l2 and not start.is_warm and data.weights.any():
        data = data.with_weights(data.weights / data.weights[data.weights > 0].mean())
    file = with_encoder(file, data.head(), options.encoder)
    n_rows = int(data.lengths[data.weights > 0].sum())
    return TASKS[data.kind](data, file, Job(data.classes, n_rows, options, start, store, run_trainer))
