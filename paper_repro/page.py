"""Running the experiments, and filling in the page."""

import sys
from pathlib import Path
from typing import Any

import jinja2

from paper_repro import experiments, figure, published, tables
from paper_repro.studies import Study

NAME = "results.md"
_POSTERIOR_HEADING = "## Tables 2 and 3 under the posterior"


def write(folder: Path, web: Study, price: Study | None, *, n_trials: int, draws: int | None) -> Path:
    """Write the page and its figures. Without ``draws``, a posterior section that is already there is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / NAME
    results: dict[str, Any] = {"web": web, "price": price, "n_trials": n_trials, "draws": draws}

    _tell("Fitting the web data")
    results["fits"] = experiments.point_fits(web.votes)
    results["trials"] = experiments.validation_trials(web, n_trials)
    figure.draw(results["trials"], folder / "figure-3.png")
    if price is not None:
        _tell("Fitting the price data")
        results["price_fits"] = experiments.point_fits(price.votes)
        results["price_trials"] = experiments.validation_trials(price, n_trials)
        figure.draw(results["price_trials"], folder / "figure-4.png")
    if draws is not None:
        _tell("Sampling five posteriors")
        results["posteriors"] = experiments.posteriors(results["fits"], draws)
    elif page.exists():
        _, heading, rest = page.read_text(encoding="utf-8").partition(_POSTERIOR_HEADING)
        results["earlier_posterior"] = (heading + rest).rstrip()

    page.write_text(_template().render(results), encoding="utf-8")
    return page


def _template() -> jinja2.Template:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    environment.globals.update(
        tables=tables,
        published=published,
        CONVERGED=experiments.CONVERGED,
        MULTICLASS=published.MULTICLASS,
        ORDINAL=published.ORDINAL,
        POSTERIOR_HEADING=_POSTERIOR_HEADING,
    )
    return environment.get_template(f"{NAME}.jinja")


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
