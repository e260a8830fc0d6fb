"""The options that add what is known of tasks and workers, and say how a model uses it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from bayescrowd.catalog import label_model
from bayescrowd.cli.file_options import option
from bayescrowd.labels.model import LabelModel
from bayescrowd.support.errors import DataError


@dataclass(frozen=True)
class FactOptions:
    task_table: Annotated[Path | None, option("FILE", "A file that describes the tasks, one per row.")] = None
    worker_table: Annotated[Path | None, option("FILE", "A file that describes the workers, one per row.")] = None
    features: Annotated[list[str] | None, option("A,B|all", "The task table's columns that predict the class.")] = None
    topic: Annotated[str | None, option("COL", "The task table's column of topics, on which skill may differ.")] = None
    groups: Annotated[
        list[str] | None, option("A,B|all", "The worker table's columns by which skill and bias may differ.")
    ] = None

    @property
    def settings(self) -> dict[str, Any]:
        """The model's settings that were given."""
        given = {"features": _names(self.features), "topic": self.topic, "groups": _names(self.groups)}
        return {name: value for name, value in given.items() if value is not None}

    def model(self, name: str) -> LabelModel:
        """Return the named model with those settings."""
        if lacking := [f"--{option}" for option in self.settings if option not in label_model(name).settings()]:
            raise DataError(f"the model {name} cannot take {' or '.join(lacking)}; use auto or hierarchical.")
        return replace(label_model(name), **self.settings)

    def idle(self) -> list[str]:
        """Return a notice for each table that no option uses."""
        of_tasks = self.task_table is not None and not (self.features or self.topic)
        of_workers = self.worker_table is not None and not self.groups
        return [
            *["The model makes no use of the task table; for that, add --features or --topic."] * of_tasks,
            *["The model makes no use of the worker table; for that, add --groups."] * of_workers,
        ]


def _names(given: list[str] | None) -> str | list[str] | None:
    names = [name.strip() for part in given or () for name in part.split(",") if name.strip()]
    return "all" if names == ["all"] else names if given else None
