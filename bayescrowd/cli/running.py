"""The options of every command that fits, and what it does once its files are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd

from bayescrowd.cli import options
from bayescrowd.cli.cluster import connected
from bayescrowd.cli.inputs import load_kind
from bayescrowd.cli.masking import masked
from bayescrowd.cli.output import Outputs, tell
from bayescrowd.cli.terminal import show
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.options import Method, Options
from bayescrowd.core.row_fit import RowFit
from bayescrowd.core.rows import Rows
from bayescrowd.display import tables
from bayescrowd.inference import jobs
from bayescrowd.io.formats import File

_SHOWN, _FEW = 20, 5


@dataclass(frozen=True)
class Run:
    """How to fit, and where the results go."""

    method: options.Method = None
    draws: options.Draws = None
    seed: options.Seed = 0
    output: options.Output = None
    workers_out: options.WorkersOut = None
    save: options.Save = None
    report: options.Report = None
    mask_workers: options.MaskWorkers = None
    update: options.Update = None
    cluster: options.Cluster = None

    def outputs(self, *inputs: Path | None) -> Outputs:
        return Outputs.checked(
            inputs, self.output, self.workers_out, self.save, self.report, self.update, self.mask_workers
        )

    def fit(self, model: Any, data: Any, earlier: Any) -> Any:
        """Return a model's fit, or that of an earlier fit's model."""
        method = cast(Method | None, self.method)
        is_sampled = Options(method=method).posterior or (
            method is None and earlier is not None and earlier.is_posterior
        )
        if not is_sampled:
            options.refuse_beside("a fit without --method posterior", "has no chains to send", cluster=self.cluster)
        with connected(self.cluster) as executor, jobs.running(executor, progress=True):
            if earlier is not None:
                return earlier.refit(data, method, self.draws, self.seed)
            return model.infer(data, Options.of(method, draws=self.draws, seed=self.seed))

    def finish(
        self, outputs: Outputs, files: Sequence[File], data: Rows, model: Any, repeats: str | None,
        table: Callable[[Any], pd.DataFrame], noun: str,
    ) -> None:  # fmt: skip
        """Fit numbers, tags or whole rankings, and deliver the fit's ``table``, which the ``noun`` names."""
        outputs.refuse_batches([table for file in files for table in file.tables])
        with outputs.turn_to_update(self.update):
            earlier = None if self.update is None else load_kind(self.update, model.KIND.fit)
            data = masked(data, self.mask_workers, earlier)
            data = data if earlier is None else earlier.data.joined(data, cast(Repeats | None, repeats))
            outputs.check_room(pd.DataFrame(index=data.coords.get("item", data.tasks)), data.workers)
            for notice in data.notices:
                tell(notice)
            fit = self.fit(model, data, earlier)
            outputs.deliver(fit, result := table(fit), noun, lambda: _summarise(fit, result, noun), "the results")


def _summarise(fit: RowFit, result: pd.DataFrame, noun: str) -> None:
    shown = tables.ranking(result, _SHOWN) if "rank" in result else tables.result(fit, _SHOWN)
    show(noun.capitalize() + " (90% interval)" * fit.has_intervals, shown)
    for table in tables.least_reliable(fit, _FEW):
        show("Least reliable workers", table)
