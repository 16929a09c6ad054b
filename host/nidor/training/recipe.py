"""What the user asks of a training run."""

from dataclasses import dataclass, field
from typing import Literal

from nidor.signal.timing import Mode
from nidor.training.design import Design
from nidor_codegen.board import load_board
from nidor_codegen.model.stage import Summary

Method = Literal["default", "paper"]


@dataclass(frozen=True)
class Recipe:
    keep: int | None = None  # How many sensors. None: six, or as many as RFECV picks for "paper".
    must_keep: tuple[str, ...] = ()
    method: Method = "default"
    seed: int = 0
    board: str = "esp32-devkit"  # A name or a file. The model should fit it.
    paper_feature: Summary = "max"  # The one feature of each sensor that method "paper" reads.
    scheduled: frozenset[str] = frozenset()  # Classes whose count `record` chose, and explained.
    mode: Mode | None = field(default=None, kw_only=True)  # None: steady if there is no clean air.
    design: Design = field(default_factory=Design, kw_only=True)

    @property
    def has_valve(self) -> bool:
        return self.mode != "ambient" and load_board(self.board).has_valve
