"""The setting of the models that can count several votes as one."""

from dataclasses import dataclass, replace
from typing import Self

from bayescrowd.labels.data import Votes
from bayescrowd.labels.models.prevalence import WithPrevalence
from bayescrowd.labels.voices import Copies, Voices
from bayescrowd.support.errors import DataError, show


@dataclass(frozen=True, kw_only=True)
class WithCopies(WithPrevalence):
    """A model in which workers who copy each other share one voice, as `Hierarchical` explains."""

    copies: Copies | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (copies := self.copies) is None:
            return
        if not isinstance(copies, list | tuple) or not all(isinstance(group, list | tuple) for group in copies):
            raise DataError(
                f"copies must be None or a list of lists of workers, such as [['a', 'b']], not {show(copies)}."
            )
        self._keep(copies=tuple(map(tuple, copies)))

    def voices(self, votes: Votes) -> Voices:
        return Voices.of(votes, self.copies)

    def with_whole_votes(self) -> Self:
        return self if self.copies is None else replace(self, copies=None)
