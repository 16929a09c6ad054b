"""The training report: what to trust first, then the evidence."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.pages.colours import PALETTE, Swatch
from nidor.pages.layout import across_for
from nidor.pages.page import Page
from nidor.reports.training import TITLE, figures
from nidor.reports.training.figures import GREY, PALE, STRONG, Bar
from nidor.reports.training.scores import Scores
from nidor.signal.verdicts import verdicts_of
from nidor.som.grid import HexGrid
from nidor.som.hexagons import map_aspect
from nidor.training.result import TrainingResult
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle

_MOST_MAPPED = 1000  # Recordings. Each goes through the firmware's code, which is slow here.
_MOST_AMOUNT_PLOTS = 6
_MOST_MISTAKES = 200


def write_report(result: TrainingResult, path: Path) -> None:
    page = Page(TITLE, _subtitle(result))
    sections = (
        *(_trust, _curves, _confusion, _confidence, _pruning, _scatter),
        *(_map, _seconds, _amounts, _footprint),
    )
    for section in progress.track(sections, "Writing the report"):
        with progress.shown_by(None):
            section(page, result)
    page.data(Scores.of(result).model_dump_json())
    page.write(path)


def _subtitle(result: TrainingResult) -> str:
    model, recipe = result.model, result.recipe
    recordings = counted(len(result.y), "simulated recording" if model.simulated else "recording")
    return (
        f"{recordings} of {len(model.classes)} classes. Model {model.hash}, "
        f"by the {recipe.method} method with seed {recipe.seed}."
    )


def _trust(page: Page, result: TrainingResult) -> None:
    model, score = result.model, result.score
    length_s = model.trace.exposure_s
    first_answer = {"First answer, median": f"{result.early_seconds:.3g} s of {length_s:.3g}"}
    page.section("What to trust")
    page.facts(
        {
            "Accuracy, groups held out": f"{score.value:.1%}",
            "95% interval": f"{score.low:.1%} to {score.high:.1%}",
            "Given a wrong class": f"{result.wrong_share:.1%}",
            "Called unknown or fault": f"{result.withheld_share:.1%}",
            **({"Window": f"{length_s:.3g} s"} if model.trace.steady else first_answer),
            "Sensors kept": f"{len(model.sensors)} of {len(result.traces.sensors)}",
        }
    )
    if model.simulated:
        page.notice("This data is simulated. Real sensors and real smells may score lower.")
    if result.mode == "ambient":
        page.text(
            "As with no valve, each recording was cut where the firmware finds the smell. "
            f"{result.missed_share:.1%} were too faint to find, and count as unknown. The curves "
            "by sensors and by seconds are for cuts at the mark."
        )
    for objection in result.objections:
        page.notice(f"Not recommended for a unit. {objection}", "warning")
    for warning in result.warnings:
        page.notice(warning, "warning")
    bars = list(_bars(result))
    caption = (
        "Each recording was judged by a model that was pruned and trained without its group. The "
        "first bar is for its best class, and the second for what a unit shows, which may be "
        "unknown. Shuffling, as papers do, lets a model see the same day twice. The grey controls "
        "hold no smell, and should be near guessing. Lines are 95% intervals."
    )
    page.chart(caption, figures.tests(bars, result.chance))
    if versus := result.comparison:
        page.text(
            f"Of {counted(versus.recordings, 'held-out recording')}, old classes and new, this "
            f"model names {versus.accuracy:.1%} rightly and the deployed one, {versus.deployed}, "
            f"{versus.deployed_accuracy:.1%}."
        )
        page.table(
            ("class", "recordings", "right", "wrong", "deployed: right", "deployed: wrong"),
            (
                (c.label, c.recordings, c.right, c.wrong, c.deployed_right, c.deployed_wrong)
                for c in versus.classes
            ),
            "The rest were called unknown or fault.",
        )
    if suspects := result.suspects:
        with page.details(f"{counted(len(suspects), 'label')} that may be wrong"):
            page.table(
                ("recording", "group", "label", "looks like"),
                ((s.recording, s.group, s.label, s.looks_like) for s in suspects),
                "The most suspect first.",
            )


def _bars(result: TrainingResult) -> Iterator[Bar]:
    yield Bar("Groups held out", result.accuracy, STRONG, result.score)
    yield Bar("Verdict; unknown is wrong", result.label_accuracy, PALE)
    if len(result.model.stages) > 1:
        yield Bar("First answer; unknown is wrong", result.early_accuracy, PALE)
    if result.other_mode:
        name = "with a valve" if result.mode == "ambient" else "with no valve"
        yield Bar(f"Verdict {name}", result.other_mode[1], PALE)
    if result.other_strengths:
        yield Bar("Verdict at other strengths", result.other_strengths[0], PALE)
    yield Bar("Shuffled", result.shuffled_accuracy, PALE)
    controls = {"Baseline alone": result.baseline_only, "Humidity alone": result.humidity_only}
    yield from (Bar(name, score.value, GREY, score) for name, score in controls.items() if score)


def _called(result: TrainingResult, label: str) -> np.ndarray:
    return np.array([verdict.label == label for verdict in result.held_out])


def _curves(page: Page, result: TrainingResult) -> None:
    model = result.model
    page.section("Responses")
    caption = (
        "What the board keeps of each exposure. A line is the median of a class, and its band "
        "holds 80% of the recordings."
    )
    if len(model.sensors) > figures.MOST_CURVES or len(model.classes) > len(PALETTE):
        caption += f" At most {figures.MOST_CURVES} sensors and {len(PALETTE)} classes are drawn."
    panels, legend = (
        list(figures.curves(result)),
        figures.class_legend(model.classes[: len(PALETTE)]),
    )
    page.chart(caption, *panels, across=across_for(len(panels), 6), legend=legend)


def _confusion(page: Page, result: TrainingResult) -> None:
    classes = result.model.classes
    page.section("Confusion")
    caption = "Recordings, each judged with its group held out. Blue is right and orange wrong."
    page.chart(caption, figures.confusion(result), width_px=300 + 30 * len(classes))

    unknown, fault = _called(result, "unknown"), _called(result, "fault")
    outcomes = {
        "Accuracy": result.right,
        "Given a wrong class": ~(result.right | unknown | fault),
        "Called unknown": unknown,
        "Called fault": fault,
    }
    rows = [
        {"Class": Swatch(figures.class_colour(k), name), "Recordings": (result.y == k).sum()}
        | {heading: f"{flags[result.y == k].mean():.1%}" for heading, flags in outcomes.items()}
        for k, name in enumerate(classes)
    ]
    page.records(
        rows,
        "Accuracy is that of the best class. The board says unknown instead when a smell lies "
        "far from all that it was trained on, which happens to some known smells too.",
    )
    _mistakes(page, result)


def _mistakes(page: Page, result: TrainingResult) -> None:
    traces = result.traces
    described = zip(traces.names, traces.groups, traces.labels, result.held_out, strict=True)
    rows = [
        (name, group, label, verdict.label, verdict.best or "missed", f"{verdict.confidence:.0%}")
        for name, group, label, verdict in described
        if verdict.label != label
    ]
    if rows:
        cut = f"The first {_MOST_MISTAKES}." if len(rows) > _MOST_MISTAKES else ""
        with page.details(f"{counted(len(rows), 'recording')} whose verdict was not the label"):
            headings = ("Recording", "Group", "Label", "Verdict", "Best", "Confidence")
            page.table(headings, rows[:_MOST_MISTAKES], cut)


def _confidence(page: Page, result: TrainingResult) -> None:
    page.section("Confidence")
    page.text(
        "Confidence is the probability that the best class is right, if the smell is a trained "
        f"one. With groups held out its mean was {result.confidences.mean():.1%}, and "
        f"{result.accuracy:.1%} were right."
    )
    caption = (
        "Held-out recordings by their confidence, with how many each point holds. On the grey line "
        "confidence is true, and below it too high."
    )
    page.chart(caption, figures.confidence(result), width_px=380)


def _pruning(page: Page, result: TrainingResult) -> None:
    page.section("Pruning")
    page.text(f"The model keeps {some(result.model.sensors, figures.MOST_SENSOR_BARS)}.")
    if (enough := result.enough_sensors) and enough < len(result.model.sensors):
        page.text(
            f"On these recordings {counted(enough, 'sensor')} did as well, and "
            f"{Option('keep', enough)} would make a cheaper nose. It would be worse at what they "
            "do not test: a faint, mixed or strange smell, and a dead sensor."
        )
    caption = (
        "Each fold chose its own sensors. The orange line is the number kept, and the dotted one "
        "guessing. Blue sensors are in the model; one that only some folds chose can probably be "
        "swapped for another."
    )
    page.chart(caption, *figures.pruning(result))
    steps = result.pruning_curve
    columns: dict[str, list[object]] = {
        "Sensors": [step.n_sensors for step in steps],
        "Accuracy": [f"{step.accuracy:.1%}" for step in steps],
        "Adds": [
            some(step.sensors[before:])
            for step, before in zip(steps, (0, *(s.n_sensors for s in steps)), strict=False)
        ],
        "Rough price, $": [step.price_usd for step in steps],
        "Heaters, mW": [step.heater_mw for step in steps],
    }
    known = {name: cells for name, cells in columns.items() if set(cells) - {None}}
    if known:
        caption = "Price and heater power are totals, shown where the sensor catalogue has them."
        page.table(list(known), zip(*known.values(), strict=True), caption)


def _scatter(page: Page, result: TrainingResult) -> None:
    page.section("Class scatter")
    caption = (
        "The axes were fitted to these very recordings, so the classes look further apart than "
        "they will on another day. A ring marks a recording that was misjudged when held out."
    )
    legend = figures.class_legend(result.model.classes)
    page.chart(caption, figures.scatter(result), width_px=660, legend=legend)


def _map(page: Page, result: TrainingResult) -> None:
    model = result.model
    if model.map is None:
        return
    page.section("The map")
    grid = HexGrid(*model.map.shape)
    shown = np.random.default_rng(0).permutation(len(result.y))[:_MOST_MAPPED]
    hits = np.zeros((grid.cells, len(model.classes)), np.int64)
    for label, verdict in zip(
        result.y[shown], verdicts_of(model, result.traces.take(shown)), strict=True
    ):
        if verdict.bmu is not None:
            hits[verdict.bmu, label] += 1
    caption = (
        "The board places each smell on this self-organizing map, where neighbours are alike. A "
        f"cell shows how many of {counted(len(shown), 'recording')} fell on it, in the colour of "
        "their commonest class, and is filled as far as they agree. A verdict's bmu counts cells "
        "from 0 at the bottom left, up each column in turn."
    )
    panel, legend = figures.hit_map(grid, hits, model.classes), figures.class_legend(model.classes)
    page.chart(caption, panel, width_px=390 / map_aspect(grid), legend=legend)


def _seconds(page: Page, result: TrainingResult) -> None:
    if result.model.trace.steady:
        return
    page.section("Early verdicts")
    if len(result.model.stages) == 1:
        page.text(
            "This model has no early verdict: it answers after the whole "
            f"{result.model.trace.exposure_s:.3g} s."
        )
    else:
        page.text(
            "The board answers as soon as the evidence suffices, and confirms at the end. With "
            f"groups held out, its first answer came after a median of {result.early_seconds:.3g} "
            f"s, and {result.early_accuracy:.1%} of first answers named the right class."
        )
    caption = (
        "Left: accuracy against seconds of exposure. Right: the first answers given so far; blue "
        "ones were right, and orange ones wrong, unknown or fault."
    )
    page.chart(caption, *figures.seconds(result))


def _amounts(page: Page, result: TrainingResult) -> None:
    pairs = {}
    names = [target.name for target in result.model.targets]
    for name in names:
        estimates = np.array([verdict.amounts.get(name) for verdict in result.held_out], float)
        pair = np.column_stack([result.traces.targets[name], estimates])
        if (known := np.isfinite(pair).all(axis=1)).any():
            pairs[name] = pair[known], result.y[known]
    if not names:
        return
    page.section("Amounts")
    page.table(
        ("Amount", "Recordings", "Estimated", "True bound", "False bound", "Withheld"),
        [(name, *_amount_outcomes(result, name)) for name in names],
        "With groups held out. An amount near or past an end of the trained range is given as a "
        "bound, such as at least 40, and an unknown smell gets neither.",
    )
    if not pairs:
        return
    page.table(
        ("Amount", "Estimated", "Least", "Most", "Mean error", "From the class alone", "R²"),
        [(name, *_amount_errors(pair, y)) for name, (pair, y) in pairs.items()],
        "The estimates alone, in each amount's own unit. An estimate adds something only if its "
        "error is below that of quoting each class's median.",
    )
    panels = [figures.amount(name, pairs[name][0]) for name in list(pairs)[:_MOST_AMOUNT_PLOTS]]
    caption = "Held-out estimates against the truth. On the grey line they are equal."
    page.chart(caption, *panels, across=3, width_px=320 * len(panels))


def _amount_outcomes(result: TrainingResult, name: str) -> tuple[int, ...]:
    """How many recordings state the amount, and what each of them was told."""
    outcomes = [0] * 4
    for truth, verdict in zip(result.traces.targets[name], result.held_out, strict=True):
        if np.isnan(truth):
            continue
        if bound := verdict.bounds.get(name):
            holds = bound.get("at_least", -np.inf) <= truth <= bound.get("at_most", np.inf)
            outcomes[1 if holds else 2] += 1
        else:
            outcomes[3 if verdict.amounts.get(name) is None else 0] += 1
    return sum(outcomes), *outcomes


def _amount_errors(pair: np.ndarray, y: np.ndarray) -> tuple[object, ...]:
    truth, estimates = pair.T
    by_class = np.concatenate([truth[y == k] - np.median(truth[y == k]) for k in np.unique(y)])
    errors = estimates - truth
    explained = 1 - np.mean(errors**2) / truth.var() if np.ptp(truth) else None
    mean_errors = np.abs(errors).mean(), np.abs(by_class).mean()
    return len(truth), truth.min(), truth.max(), *mean_errors, explained


def _footprint(page: Page, result: TrainingResult) -> None:
    model, spec = result.model, result.model.trace
    board = load_board(result.recipe.board)
    page.section("On the device")
    try:
        bundle = build_bundle(model, board)
    except NidorError as problem:
        page.notice(f"This model cannot be built for {board.name}. {problem}", "warning")
    else:
        budget = f"{board.native_budget_bytes / 1000:g} kB"
        page.facts(
            {
                "Board": board.name,
                "Native code": f"{bundle.native_bytes / 1000:.1f} of {budget}",
                "RAM, estimated": f"{bundle.ram_bytes / 1000:.0f} kB",
                "Flash": f"{bundle.flash_bytes / 1000:.0f} kB",
            }
        )
    timing = (
        f"over a sliding window of {spec.exposure_s:.3g} s"
        if spec.steady
        else f"in cycles: {spec.baseline_s:.3g} s of baseline and {spec.exposure_s:.3g} s of "
        f"exposure, then a purge of {spec.purge_s} s"
    )
    page.table(
        ("Forest after", "Trees", "Splits"),
        [
            (f"{spec.seconds(stage.bins):.3g} s", len(stage.forest.trees), stage.forest.splits)
            for stage in model.stages
        ],
        f"The unit reads {spec.signal} at {spec.rate_hz:.3g} Hz, {timing}. "
        "Sizes are those of the firmware and the model together, on a running unit.",
    )
