"""Growing a stage: extremely randomised trees on the inputs and on a discriminant's margins."""

import numpy as np

from nidor.core.arrays import Floats, Integers
from nidor.signal.features import Features, margins_of, summaries_of
from nidor.signal.forest import count_votes
from nidor.signal.projection import project, quantize
from nidor.signal.responses import Responses
from nidor.training.design import Design
from nidor.training.extra_trees import tree_grower
from nidor.training.inputs import Inputs
from nidor_codegen.model.stage import SUMMARIES, Discriminant, Prototype, Stage
from nidor_codegen.model.timing import TraceSpec
from nidor_codegen.model.trees import Forest, Tree
from nidor_fw.discriminant import AXIS_TOP
from nidor_fw.responses import ZERO

# Of all a model's forests. At 8 bytes each, they leave a board half of the RAM that it can spare.
MOST_SPLITS = 3200
_LEAST_REACH = 4.0  # Deviations. The axes must have room for the jitter.


def forest_size(design: Design, classes: int) -> tuple[int, int]:
    """How many trees, and how many leaves each may have."""
    leaves = max(design.leaves, 2 * classes)
    return min(design.trees, MOST_SPLITS // leaves), leaves


class GrownStage:
    """A discriminant and a forest, both fitted on the same `rows` of the examples."""

    def __init__(self, inputs: Inputs, spec: TraceSpec, rows: Integers, seed: int) -> None:
        self._inputs = inputs
        examples, design = inputs.examples, inputs.design
        self._labels, y = np.unique(examples.y[rows], return_inverse=True)
        deviation = self._lay_axes(rows, y)
        self._lay_columns(spec)
        self._spec = spec
        table, points = self._table[rows], self._points[rows]
        copies, labels = examples.faint_copies(rows, design.faint_copies)
        copies = np.concatenate([copies, *(copy[rows] for copy in examples.diluted)])
        labels = np.r_[labels, np.tile(examples.y[rows], len(examples.diluted))]
        if len(copies):
            more, placed = self._read(copies)
            table, points = np.vstack([table, more]), np.vstack([points, placed])
            y = np.r_[y, np.searchsorted(self._labels, labels)]

        random = np.random.RandomState(np.random.MT19937(seed))
        count, leaves = forest_size(design, examples.n_classes)
        grow = tree_grower(y, table.shape[1], design.drawn_share, leaves, random)
        # A view of the table, rows x repeats x classes.
        shape = len(table), self._repeats, len(self._labels)
        margins = table[:, self._plain :].reshape(shape, copy=False)
        self._trees = []
        for _ in range(count):
            moved = points + design.jitter * deviation * random.standard_normal(points.shape)
            margins[:] = self._margins(moved)[:, None]
            self._trees.append(grow(table))

    def _lay_axes(self, rows: Integers, y: Integers) -> float:
        """Place the examples and the classes on the board's axes. Returns steps a deviation."""
        values, fitted = self._inputs.values, self._inputs.discriminant(rows)
        axes = fitted.axes[:, : self._inputs.design.axes]
        reach = np.abs((values[rows] - fitted.origin) @ axes).max()
        # Half of each axis is left for cycles that go beyond any seen in training.
        deviation = AXIS_TOP / 4 / max(reach, _LEAST_REACH)
        self._axes = quantize(axes.T * deviation, fitted.origin, AXIS_TOP // 2)
        self._points = project(self._axes, values, AXIS_TOP).astype(np.float64)
        # Centres are taken after rounding, which cancels most of its error.
        members = (self._points[rows[y == label]] for label in range(len(self._labels)))
        self._centres = np.rint([points.mean(axis=0) for points in members])
        return float(deviation)

    def _lay_columns(self, spec: TraceSpec) -> None:
        """Make the table that the trees read, and note which of a stage's features each column is.

        The margins are repeated, so that a split draws them often.
        """
        inputs, share = self._inputs, self._inputs.design.margin_share
        responses = inputs.examples.responses
        # MAX is final only at the end of the exposure.
        self._known = known = np.broadcast_to(
            [inputs.bins == spec.bins or name != "max" for name in SUMMARIES],
            (responses.shape[1], len(SUMMARIES)),
        )
        width, classes = len(inputs.centres), len(self._labels)
        self._plain = width + int(known.sum())
        self._repeats = int(np.ceil(share / (1 - share) * self._plain / classes))
        margins = width + known.size + len(self._axes) + classes + np.arange(classes)
        self._features = np.r_[
            :width, width + np.flatnonzero(known), np.tile(margins, self._repeats)
        ]
        self._table = self._columns(spec, responses, inputs.values, self._points)

    def _columns(
        self, spec: TraceSpec, responses: Responses, values: Features, points: Floats
    ) -> Floats:
        summaries = summaries_of(responses, spec, self._inputs.bins)[:, self._known]
        repeated = np.tile(self._margins(points), self._repeats)
        return np.hstack([values, summaries, repeated], dtype=np.float32)

    def _read(self, responses: Responses) -> tuple[Floats, Floats]:
        """The table and the points of other cycles than the examples."""
        values = self._inputs.values_of(responses)
        points = project(self._axes, values, AXIS_TOP).astype(np.float64)
        return self._columns(self._spec, responses, values, points), points

    def _margins(self, points: Floats) -> Floats:
        centres = self._centres
        squares = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1)
        return margins_of(np.floor(np.sqrt(np.maximum(squares, 0)))) + ZERO

    def votes(self, rows: Integers) -> Integers:
        """Rows x classes. Those of each diluted copy follow."""
        copies = (self._read(copy[rows])[0] for copy in self._inputs.examples.diluted)
        table = np.vstack([self._table[rows], *copies])
        voted = np.column_stack([tree.predict(table).argmax(axis=1) for tree in self._trees])
        return count_votes(self._labels[voted], self._inputs.examples.n_classes)

    def stored(self, odds: tuple[int, ...] | None = None, early_votes: int = 0) -> Stage:
        """In the model's format. Every class must have been among the rows."""
        inputs, trees = self._inputs, []
        for tree in self._trees:
            leaf = tree.children_left < 0
            values = np.where(leaf, tree.value[:, 0].argmax(axis=1), tree.threshold).astype(int)
            read = self._features[np.where(leaf, 0, tree.feature)]
            links = (tree.children_left, tree.children_right, read, values)
            trees.append(Tree.from_links(*(column.tolist() for column in links)))
        discriminant = Discriminant(
            sensors=inputs.sensors,
            views=inputs.design.views,
            centres=inputs.centres.tolist(),
            spreads=inputs.spreads.tolist(),
            axes=self._axes,
            prototypes=tuple(
                Prototype(label=label, centre=centre, stretches=())
                for label, centre in enumerate(self._centres.astype(int).tolist())
            ),
        )
        return Stage(
            bins=inputs.bins,
            discriminant=discriminant,
            forest=Forest(trees=tuple(trees)),
            early_votes=early_votes,
            odds=odds,
        )
