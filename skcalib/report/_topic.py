"""A section that appears only when asked for. Each has its file in ``_topics``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from skcalib._inputs._categories import Categories
from skcalib.report._summary import ModelSummary, Summary


class Remark(NamedTuple):
    """What a topic adds to one model's verdict."""

    details: list[str]
    finding: str | None = None  # if it shows a fault, which the headline then tells
    headline: str = ""
    cautions: tuple[str, ...] = ()
    leads: bool = False  # the model was fitted on these rows, so this comes first


class Topic(ABC):
    """What was found, without the rows. It is pickled with the report."""

    key: ClassVar[str]  # of its section, its figures and its entry in the JSON
    heading: ClassVar[str]
    checklist: ClassVar[str] = ""  # the items of TRIPOD+AI that it answers
    tests: ClassVar[bool] = True  # whether it shares the significance level with others

    @abstractmethod
    def remark(self, model: ModelSummary, summary: Summary) -> Remark:
        """Say what follows for a model that has rows."""

    @abstractmethod
    def tables(self, summary: Summary, whole: bool) -> list[Any]:
        """Return the tables; unless ``whole``, as they fit a page."""

    @abstractmethod
    def figures(self, painter: Any) -> list[Any]:
        """Return the figures."""

    @abstractmethod
    def methods(self, summary: Summary) -> str:
        """Say what was done."""

    @abstractmethod
    def content(self) -> dict[str, Any]:
        """Return the entry in the JSON, by model."""


class Request(NamedTuple):
    """A topic's checked input.

    ``answer`` takes the cohort, the settings, the ``cells`` once small ones are pooled,
    and the number of topics that share the significance level.
    """

    name: str  # of the stage, and of the cells
    answer: Callable[..., Topic]
    cells: Categories | None = None  # if the topic shows totals for parts of the rows
    tests: bool = True  # as in its topic
