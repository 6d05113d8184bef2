"""The `morphlearn` command. Each sub-command imports what it needs, so that help is instant."""

import inspect
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..batch.options.settings import InputSettings, Rule
from ..core.errors import MorphLearnError
from ..core.margins import MARGIN
from ..core.records import Record
from ..evolution.settings import SearchSettings
from ..gse.settings import GseSettings

Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
Where = Annotated[Path | None, typer.Option(metavar="MASK", help="Only where this is not 0.")]
Angles = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="GSEs: the range of turns, in degrees [-25 25]."),
]
Within = Annotated[
    Path | None,
    typer.Option(metavar="MODEL", help="Only inside the objects that this procedure finds."),
]
Margin = Annotated[
    float,
    typer.Option(help="With --within: the pixels along each rim to leave out. -1 is automatic."),
]

app = typer.Typer(
    help="Learn small morphological models from examples, and run them on your images.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def command(*records: type[Record]) -> Callable[[Any], Any]:
    """Register a command whose `**options` are the fields of some settings."""

    def register(function: Any) -> Any:
        parameters = list(inspect.signature(function).parameters.values())[:-1]
        for name, field in (item for record in records for item in record.model_fields.items()):
            kind = str if typing.get_origin(field.annotation) else field.annotation
            option = typer.Option("--" + name.replace("_", "-"), help=field.description)
            annotation = Annotated[kind, option]  # type: ignore[valid-type]
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(name, keyword, default=field.default, annotation=annotation)
            )
        function.__signature__ = inspect.Signature(parameters)
        function.__annotations__ = {p.name: p.annotation for p in parameters}
        return app.command()(function)

    return register


def _check_output(output: Path, *inputs: Path) -> None:
    """Before the work, not after it."""
    if not output.parent.is_dir():
        raise MorphLearnError(f"Cannot write {output}: there is no folder {output.parent}.")
    if any(output.resolve() == path.resolve() for path in inputs):
        raise MorphLearnError(f"{output} is one of the inputs. Choose another output.")


def _exit_on_failures(table: Any) -> None:
    failed = table[table["status"] == "failed"]
    for file, message in failed[["file", "message"]].to_numpy()[:20]:
        print(f"{file}: {message}", file=sys.stderr)
    if len(failed):
        raise typer.Exit(1)


@app.command()
def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Do not open napari.")] = False,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")] = Path(
        "morphlearn-demo.png"
    ),
) -> None:
    """Open napari on a sample. Without a screen: learn, apply, score and write a picture."""
    from .demo import has_screen, run_headless

    if has_screen() and not headless:
        from ..widgets.demo import open_demo

        open_demo()
    else:
        print(run_headless(output))


@app.command()
def practice(folder: Path) -> None:
    """Write the drawn images that the tutorials use into a new folder."""
    from .practice import write_practice

    write_practice(folder)
    print(f"Wrote {folder}")


@command(SearchSettings, InputSettings)
def evolve(
    files: Annotated[list[Path], typer.Argument(metavar="IMAGE GOLD [IMAGE GOLD ...] | PROJECT")],
    output: Output,
    where: Where = None,
    series: Annotated[str, typer.Option(help="Which image, of files that hold several.")] = "",
    class_names: Annotated[str, typer.Option(help="Names by label value: 1=crack,2=pit.")] = "",
    **options: Any,
) -> None:
    """Learn a procedure from images and their gold masks, or a project's model again."""
    from collections import deque

    from .examples import learn_project, named, search_files

    if len(files) == 1 and files[0].suffix.lower() == ".morphlearn":
        _check_output(output, *files)
        given = [where, series, *(r.among(options) != r() for r in (SearchSettings, InputSettings))]
        model = named(learn_project(files[0], with_options=any(given)), class_names)
        print(f"{model}\nSaved {model.save(output)}")
        return
    if len(files) % 2:
        raise MorphLearnError("Give the files in pairs: an image, then its gold mask.")
    _check_output(output, *files)
    pairs, inputs = list(zip(files[::2], files[1::2])), InputSettings.among(options)
    last = deque(
        search_files(pairs, where, series, inputs, SearchSettings.among(options)), maxlen=1
    )[0]
    procedure = named(last.procedure, class_names)
    saved = procedure.save(output)
    print(procedure)
    print(f"On the gold itself: {last.score}. New images will score lower.\nSaved {saved}")


@command(GseSettings, InputSettings)
def train(
    examples_dir: Path,
    output: Output,
    background: Annotated[
        list[Path] | None, typer.Option(help="An object-free image or folder. May be repeated.")
    ] = None,
    **options: Any,
) -> None:
    """Learn a GSE bank from a folder with one sub-folder of patches for each class."""
    from .examples import train_folder

    _check_output(output)
    bank = train_folder(
        examples_dir, background or [], InputSettings.among(options), GseSettings.among(options)
    )
    print(f"{bank}\nSaved {bank.save(output)}")


@command(InputSettings)
def normal(
    good_dir: Path, output: Output, within: Within = None, margin: Margin = MARGIN, **options: Any
) -> None:
    """Learn a sound surface from a folder of about ten good images."""
    from ..batch.options.inputs import read_folder
    from ..models import load_procedure
    from ..normal.training import MAX_PLANES, training

    _check_output(output, *filter(None, [within]))
    inputs, parts = InputSettings.among(options), load_procedure(within) if within else None
    images = read_folder(good_dir, inputs, MAX_PLANES)
    *_, procedure = training(images, parts, margin, choice=inputs.channel)
    assert procedure is not None
    print(f"Learnt from {len(images)} good images.\nSaved {procedure.save(output)}")


@command(InputSettings)
def recognize(
    model: Path,
    patches: list[Path],
    output: Output,
    shifts: Annotated[bool, typer.Option("--shifts", help="Try every cyclic shift.")] = False,
    angles: Angles = None,
    **options: Any,
) -> None:
    """Name the object in each patch, or say "unknown", in a CSV file."""
    from ..io.tables import write_table
    from ..models import load_bank
    from .recognising import recognise_files

    _check_output(output, model, *patches)
    inputs = InputSettings.among(options)
    table = recognise_files(load_bank(model), patches, inputs, shifts=shifts, angles=angles)
    write_table(output, table)
    print(f"Wrote {len(table)} rows to {output}")
    _exit_on_failures(table)


@command(InputSettings, Rule)
def apply(
    model: Path,
    inputs: list[Path],
    output: Output,
    where: Where = None,
    angles: Angles = None,
    within: Within = None,
    margin: Margin = MARGIN,
    seeds: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL", help="Grow each object or hit of this model into one object."
        ),
    ] = None,
    tolerance: Annotated[float, typer.Option(help="Above 1, the model reports more.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a dask.distributed cluster.")
    ] = None,
    **options: Any,
) -> None:
    """Run a model on files and folders. Run it again to resume."""
    from rich.console import Console
    from rich.progress import Progress

    from ..batch.per_image.related import Others
    from ..batch.run import batch
    from ..models import load, load_procedure

    settings, rule = InputSettings.among(options), Rule.among(options)
    others = Others(
        load_procedure(within) if within else None, margin, load(seeds) if seeds else None
    )
    steps = batch(
        load(model).times_as_tolerant(tolerance), inputs, output, settings, rule, where=where,
        angles=angles, others=others, scheduler=scheduler,
    )  # fmt: skip
    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Applying")
        for state in steps:
            bar.update(task, completed=state.done, total=state.total)
    assert state.images is not None
    print(state)
    print(f"See {output / 'report.html'}")
    _exit_on_failures(state.images)


@command(InputSettings)
def validate(
    model: Path,
    good_dir: Path,
    bad_dir: Path,
    output: Output,
    pick: Annotated[
        str,
        typer.Option(
            metavar="TOLERANCE|best", help="Save a copy of the model with this point of the curve."
        ),
    ] = "",
    angles: Angles = None,
    within: Within = None,
    margin: Margin = MARGIN,
    **options: Any,
) -> None:
    """Count a model's escapes and false rejects, at every tolerance."""
    from ..batch.reporting.validation_report import prepare
    from ..batch.validation import TRAINING
    from ..batch.validation import validate as run
    from ..models import load, load_procedure

    loaded, parts = load(model), load_procedure(within) if within else None
    chosen = None if pick in ("", "best") else loaded.changed(tolerance=pick).tolerance
    prepare(output)
    result = run(loaded, good_dir, bad_dir, angles=angles, within=parts, margin=margin, **options)
    if pick:
        result = result.picked(chosen or result.best_tolerance)
        print(f"Saved {result.model.save(output / f'model-{result.model.identity}')}")
    print(f"{result}\nSee {result.write(output)}")
    unread = result.images[~result.images["left_out"].isin(["", TRAINING])]
    _exit_on_failures(unread.assign(status="failed", message=unread["left_out"]))


@command(InputSettings)
def score(model: Path, images_dir: Path, gold_dir: Path, **options: Any) -> None:
    """Score a procedure on images, against gold masks of the same names."""
    from ..measurement.scores import overall
    from ..models import load_procedure
    from .scoring import score_folders

    results = []
    for name, result in score_folders(
        load_procedure(model), images_dir, gold_dir, InputSettings.among(options)
    ):
        results.append(result)
        print(f"{name}: {result}", file=sys.stderr if isinstance(result, str) else sys.stdout)
    scores = [result for result in results if not isinstance(result, str)]
    print(f"Overall, {len(scores)} images: {overall(scores)}")
    if len(scores) < len(results):
        raise typer.Exit(1)


@app.command()
def show(model: Path) -> None:
    """Describe a model in words."""
    from ..models import load

    loaded = load(model)
    print(loaded)
    if size := loaded.pixel_size:
        print(f"Learnt at {size[0]:g} × {size[1]:g} µm a pixel.")
    if origin := loaded.provenance:
        print(f"Learnt by release {origin.release}, from:")
        for image in origin.images:
            print(f"  {image.name or 'an array'} ({image.fingerprint[:12]})")


@app.command()
def export(model: Path, output: Output) -> None:
    """Write a procedure as a Python script that does not need this package."""
    from ..models import load_procedure

    _check_output(output, model)
    print(f"Wrote {load_procedure(model).export(output)}")


def main() -> None:
    for stream in sys.stdout, sys.stderr:  # η, or a file's name, may not fit the console
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except MorphLearnError as error:
        sys.exit(f"Error: {error}")
