"""The constants of the default method. benchmarks/ablation.py measures what each is worth."""

from dataclasses import dataclass

from nidor_codegen.model.stage import View


@dataclass(frozen=True)
class Design:
    views: tuple[View, ...] = ("response", "movement")
    width: int = 2  # How far out an input levels off, in spans of its middle 80%.
    # How much the differences between groups count in the discriminant, against those within
    # them. Below 1 because a few groups give a poor estimate.
    group_weight: float = 0.2
    gain_error: float = 0.03  # Of each sensor, such as another unit or a later month would bring.
    # Of all sensors together. Errors of gain average out over an array, so on a series made at one
    # strength the discriminant would lean on strength, which a leak or a background smell changes.
    # It only tops up what the cycles of a class already differ by.
    strength_error: float = 0.15
    faint_copies: int = 8  # Of each smell, to fill the gap between it and a class of clean air.
    axes: int = 8  # At most.
    # The discriminant parts its own training cycles too well. Each tree sees them moved at random
    # by this many deviations, and so trusts it only where the classes lie far apart.
    jitter: float = 2.0
    margin_share: float = 0.5  # Of the columns that a split draws from.
    drawn_share: float = 0.2  # Of those columns, at each split.
    trees: int = 32
    leaves: int = 24  # At most, in a tree; or two for each class, if that is more.
