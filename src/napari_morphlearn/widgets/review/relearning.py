"""Learning from a corrected image, and choosing between the old model and the new."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ...batch.per_image.related import Others
from ...batch.reviewing.results import Results
from ...batch.reviewing.review import ImageReview
from ...batch.run import Progress, batch
from ...core.words import counted
from ...models import Model
from ...project.feedback import Comparison, compare, take_in
from ...project.model import Project
from ...project.model import Run as ProjectRun
from ...project.records import BankRecipe, Origin, ProcedureRecipe
from ..common.controls import Column, Text, row
from ..common.dock import Dock
from ..common.job import Doing, Run

Learnt = tuple[Model, Comparison]


def _learn(
    project: Project, recipe: ProcedureRecipe | BankRecipe, folder: Path, run: Run
) -> Iterator[Any]:
    steps = project.search(recipe) if isinstance(recipe, ProcedureRecipe) else project.train(recipe)
    last: Any = deque(run.until_stopped(steps), maxlen=1)[0]
    if run.stopping.is_set():
        return
    new = project.styled(last.procedure) if isinstance(recipe, ProcedureRecipe) else last
    yield Doing("Scoring both models on the accepted images…")
    results = Results.open(folder)  # not the dock's, whose changes reach Qt
    for comparison in run.until_stopped(compare(results, results.model, new)):
        if comparison is not None:
            yield new, comparison


class Relearning(Column):
    def __init__(self, dock: Dock, rerun: Callable[[Model], None]) -> None:
        super().__init__()
        self.dock, self._rerun, self.scores = dock, rerun, Text()
        self.use = dock.action(
            "Use the new model",
            self._use,
            "Run it on this folder. Accepted and corrected images stay as they are.",
        )
        self.keep = dock.action(
            "Keep the old", self.forget, "The new one stays in the project's list of runs."
        )
        self.extend([self.scores, row(self.use, self.keep)])
        self._new: ProjectRun | None = None

    def forget(self) -> None:
        self._new, self.visible = None, False

    def start(self, results: Results, review: ImageReview) -> None:
        session = self.dock.session
        session.catch_up(everything=True)
        if not review.record.review.accepted:
            review.accept()
        recipe = take_in(session.project, review, results.model)
        session.forget_layers_of(session.project.lookup(review.image))
        self.forget()
        self.dock.run(
            partial(_learn, session.project, recipe, results.folder),
            partial(self._show, recipe),
            "Learning…",
        )

    def _show(self, recipe: ProcedureRecipe | BankRecipe, learnt: Learnt) -> None:
        project, (model, comparison) = self.dock.session.project, learnt
        chosen = project.chosen  # until the user has seen the scores
        self._new, project.chosen = (
            project.add_run(project.next_title(), model, Origin.RUN, recipe),
            chosen,
        )
        self.scores.say(str(comparison))
        self.visible = True
        self.dock.status.say(f"Learnt a new model from {counted(len(recipe.images), 'image')}.")

    def _use(self) -> None:
        if (run := self._new) is not None:
            self.forget()
            self.dock.session.choose(run)
            self._rerun(run.model)


def run_again(results: Results, model: Model, run: Run) -> Iterator[Progress]:
    """The folder's images, with the options of its last run."""
    setup, sources = results.setup, [path for path in results.sources() if path.exists()]
    return batch(
        model, sources, results.folder, setup.settings, setup.rule,
        where=setup.where, angles=setup.angles, others=Others.of(setup, results.folder),
        stopped=run.stopping.is_set,
    )  # fmt: skip
