"""The ``bayescrowd`` command."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from bayescrowd.cli.aggregate import aggregate
from bayescrowd.cli.answers import estimate, tag
from bayescrowd.cli.compare import compare
from bayescrowd.cli.decisions import drift, effects, opinions, plan, prevalence, report, review, workers
from bayescrowd.cli.demo import demo
from bayescrowd.cli.inspection import inspect
from bayescrowd.cli.judges import audit, evaluate
from bayescrowd.cli.options import Command
from bayescrowd.cli.output import tell
from bayescrowd.cli.rank import rank
from bayescrowd.support.errors import DataError, DataWarning
from bayescrowd.support.kernel import CompileNotice
from bayescrowd.support.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    aggregate,
    rank,
    estimate,
    tag,
    evaluate,
    audit,
    inspect,
    compare,
    review,
    workers,
    effects,
    opinions,
    drift,
    prevalence,
    plan,
    report,
    demo,
):
    app.command(cls=Command)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bayescrowd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Turn noisy crowd labels and comparisons into answers with honest uncertainty."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with 2 and one message, and Ctrl-C with 130."""
    if arguments is None:  # The process is ours, and searching its libraries for garbage would outlast a small fit.
        gc.freeze()
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it has a code page that lacks most scripts.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), CompileNotice().installed():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        warnings.simplefilter("ignore", DataWarning)  # The commands print these among the notices.
        try:
            app(arguments, prog_name="bayescrowd")
        except (DataError, OSError) as error:
            tell(f"Error: {error}")
            sys.exit(2)
        except MemoryError as error:
            tell(f"Error: out of memory ({error}). Check that the labels are not free text, or use fewer draws.")
            sys.exit(2)
