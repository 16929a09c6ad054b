from nidor import api
from nidor.api.training import TrainResult
from nidor.cli.options import as_command, shows
from nidor.cli.output import print_table, say, warn

_PURPOSES = {
    "boards_prune": "For a board with only the sensors that were kept",
    "label": "To go through the labels that may be wrong",
}


@shows(api.train, warns=False)
def command(result: TrainResult) -> None:
    _show_scores(result)
    _show_pruning(result)
    _show_comparison(result)
    steps = [(step.command, as_command(step)) for step in result.next_steps]
    written = " and ".join(str(file) for file in (result.output, result.report) if file)
    advice = "".join(f" Next: {line}" for name, line in steps if name == "flash")
    say(f"\nWrote {written}.{advice}")
    for objection in result.training.objections:
        say(f"Not recommended for a unit. {objection}")
    for name, line in steps:
        if name in _PURPOSES:
            say(f"{_PURPOSES[name]}: {line}")
    warn(*result.warnings)


def _show_scores(trained: TrainResult) -> None:
    result = trained.training
    model, score = result.model, result.score
    kind = "simulated recordings" if model.simulated else "recordings"
    say(f"{len(result.traces):,} {kind} of {len(model.classes)} classes.")
    say(f"Sensors: {', '.join(model.sensors)}")
    if model.trace.steady:
        say(f"A steady model: it names the air of the last {model.trace.exposure_s:.3g} s.")
    elif result.mode == "ambient":
        say("These figures are for the smells as a unit with no valve finds them.")
    say()
    interval = f"95% interval {score.low:.1%} to {score.high:.1%}"
    others = (
        f"{result.wrong_share:.1%} get a wrong class, {result.withheld_share:.1%} unknown or fault"
    )
    early = f"after a median of {result.early_seconds:.3g} s of {model.trace.exposure_s:.3g} s"
    elsewhere = []
    if result.other_mode:
        missed = f"; {result.missed_share:.1%} are too faint with no valve"
        name = "with a valve" if result.mode == "ambient" else "with no valve"
        note = f"the verdict, at the recorded strength{missed if result.missed_share else ''}"
        elsewhere = [(name, result.other_mode[1], note)]
    if result.other_strengths:
        right, wrong = result.other_strengths
        note = f"the verdict on weaker and stronger copies; {wrong:.1%} get a wrong class"
        elsewhere.append(("other strengths", right, note))
    rows = [
        ("groups held out", score.value, f"the best class; {interval}"),
        ("the verdict", result.label_accuracy, others),
        *([("early verdict", result.early_accuracy, early)] if len(model.stages) > 1 else []),
        *elsewhere,
        ("shuffled", result.shuffled_accuracy, "as papers report it; usually too high"),
    ]
    controls = {"baseline alone": result.baseline_only, "humidity alone": result.humidity_only}
    for name, control in controls.items():
        if control:
            rows.append((name, control.value, "a control; should be near guessing"))
    rows.append(("guessing", result.chance, ""))
    print_table(("test", "accuracy", ""), [(a, f"{share:.1%}", b) for a, share, b in rows])


def _show_comparison(trained: TrainResult) -> None:
    if not (versus := trained.training.comparison):
        return
    rows: list[tuple[object, ...]] = [
        (
            f"{each.label}{' (new)' * each.is_new}",
            each.recordings,
            f"{each.right} right, {each.wrong} wrong",
            f"{each.deployed_right} right, {each.deployed_wrong} wrong",
        )
        for each in versus.classes
    ]
    shares = (f"{share:.1%} right" for share in (versus.accuracy, versus.deployed_accuracy))
    say()
    print_table(
        ("held-out verdicts", "recordings", "new model", "deployed model"),
        [*rows, ("all", versus.recordings, *shares)],
    )


def _show_pruning(trained: TrainResult) -> None:
    result = trained.training
    frequency, shown, rows = result.keep_frequency, 0, []
    for step in result.pruning_curve:
        added, shown = step.sensors[shown:], step.n_sensors
        rows.append(
            (
                f"{step.n_sensors}{' (kept)' if shown == len(result.model.sensors) else ''}",
                f"{step.accuracy:.1%}",
                ", ".join(added) if len(added) <= 6 else f"{len(added)} more",
                f"{frequency[added[0]]:.0%}" if len(added) == 1 else None,
                None if step.price_usd is None else f"${step.price_usd:.0f}",
                None if step.heater_mw is None else f"{step.heater_mw / 1000:.2f} W",
            )
        )
    if rows:
        say()
        print_table(("sensors", "accuracy", "adds", "kept in folds", "price", "heaters"), rows)
