"""What the stages of a fit need of every task."""

from abc import ABC, abstractmethod

from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.store.protocol import Shards, TrainingData
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.problems.protocol import Job, Problem


class Task(ABC):
    """Some examples and templates, and the one or more optimisation problems that they pose.

    A task's problems are numbered from 0, and share one feature matrix.
    """

    held_out_share: float  # of the examples, when there is no dev file

    def __init__(self, data: TrainingData, file: TemplateFile, job: Job) -> None:
        self.data, self.file, self.job = data, file, job
        self.n_rows = job.start.report.get("examples", 0) + job.n_rows  # with those of an older model
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Raise if the task cannot be done with these examples, templates and options."""

    @abstractmethod
    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> Problem:
        """Return the problem of this number, to be fitted to these shards."""

    @property
    def n_problems(self) -> int:
        return 1

    @property
    def has_sequences(self) -> bool:
        """Whether the objective is a CRF's, which only some trainers can minimise."""
        return False

    @property
    def tunes_l2(self) -> bool:
        """Whether validation examples choose the penalty."""
        return False

    @property
    def tunes_outside_bias(self) -> bool:
        """Whether validation examples choose a tagger's balance of precision and recall."""
        return False

    @property
    def needs_validation(self) -> bool:
        """Whether the model itself depends on validation examples, and not only its estimate."""
        if self.job.start.is_warm:
            return False
        return self.tunes_l2 or self.tunes_outside_bias or self.file.settings.calibrate or bool(self.file.embeddings)

    def labelled(self, shards: Shards, number: int) -> Shards:
        """Return the shards with the targets and row weights of this problem."""
        return shards

    def trim_model(self, model: Model, number: int) -> Model:
        """Return only what `join_models` will need of one problem's model, so that the rest can be freed."""
        return model

    def join_models(self, spec: FeatureSpec, models: list[Model]) -> Model:
        """Return the task's model, given each problem's trimmed one."""
        return models[0]

    def join_predictions(self, by_problem: list[Ints]) -> Array:
        """Return the task's predictions as `Model.predict` gives them, given each problem's best labels."""
        return by_problem[0]

    def report(self) -> TrainingReport:
        """Return what the training report says about the examples."""
        old_report = self.job.start.report
        report = TrainingReport(examples=self.n_rows)
        if saved_schema := old_report.get("reading") or self.data.origin.saved_schema:
            report["reading"] = saved_schema.copy()
        if self.file.chosen_preset:
            report["preset"] = self.file.chosen_preset
        if self.job.start.is_warm:
            report["updates"] = old_report.get("updates", 0) + 1
        return report
