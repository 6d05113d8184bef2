"""The `morphlearn` command. Each sub-command imports what it needs, so that help is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .errors import MorphLearnError

app = typer.Typer(
    help="Learn small morphological models from examples, and run them on your images.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
        from .widgets.demo import open_demo

        open_demo()
    else:
        print(run_headless(output))


@app.command()
def show(model: Path) -> None:
    """Describe a model in words."""
    from .models import load

    print(load(model))


def main() -> None:
    for stream in sys.stdout, sys.stderr:  # η, or a file's name, may not fit the console
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except MorphLearnError as error:
        sys.exit(f"Error: {error}")
