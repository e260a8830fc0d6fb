"""``python -m paper_repro``."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import bayescrowd as bc
from paper_repro import page, studies

_HERE = Path(__file__).parent


def main(
    posterior: Annotated[bool, Option("--posterior", help="Add Tables 2 and 3 under the full posterior.")] = False,
    price: Annotated[Path | None, Option(metavar="FILE", help="The price data: task, worker, label, truth.")] = None,
    quick: Annotated[bool, Option("--quick", help="Run 3 trials and 20 draws, and write to build/paper.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write the page and its figures.")] = None,
) -> None:
    """Reproduce the tables and figures of Zhou, Liu, Platt and Meek (2014)."""
    n_trials, draws, folder = (3, 20, _HERE.parent / "build" / "paper") if quick else (100, 1000, _HERE)
    try:
        of_price = None if price is None else studies.price(price)
        path = page.write(out or folder, studies.web(), of_price, n_trials=n_trials, draws=draws if posterior else None)
    except (bc.DataError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    print(f"Wrote {path}.")


if __name__ == "__main__":
    typer.run(main)
