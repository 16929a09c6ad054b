"""The C library: whether it equals the host, its size on a chip, and its forest beside emlearn's.

It needs the compilers and the emulator that .ci/run installs. The peer needs `pip install emlearn`.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.device import default_model, exhaust
from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.labelled import labelled_sets
from nidor.data.recording import Dataset
from nidor.device.c_library import compiled, level_orders
from nidor.signal.traces import traces_of
from nidor.signal.verdicts import outcomes
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.emit.c.functions import Translation
from nidor_codegen.emit.c.library import build_library
from nidor_codegen.emit.export import forest_from_sklearn
from nidor_codegen.emit.tables import Voter
from nidor_codegen.model import Model
from nidor_fw.cycle import VERDICT
from nidor_fw.votes import leader
from tests.support import c_chips
from tests.support.streams import in_python, unbroken_air

FLASH_BYTES = 48_000
RAM_BYTES = 4000
STREAMED = 30  # Recordings of each set that are joined into unbroken air.

_RACE = """
#include <stdio.h>
#include <time.h>
static const {item} rows[][{width}] = {{{rows}}};
enum {{ ROWS = sizeof rows / sizeof *rows, LAPS = 3000 }};
__attribute__((noinline)) static int predict(const {item} *x) {{ {body} }}
int main(void) {{
    static volatile int answers[ROWS];
    for (int lap = 0; lap < LAPS; lap++) for (int at = 0; at < ROWS; at++) answers[at] = predict(rows[at]);
    printf("%f", 1e9 * clock() / CLOCKS_PER_SEC / LAPS / ROWS);
    for (int at = 0; at < ROWS; at++) printf(" %d", answers[at]);
}}
"""  # noqa: E501


def parity(model: Model, dataset: Dataset) -> str:
    """How many recordings, and verdicts in unbroken air, equal the host's."""
    some = dataset.recordings[:: max(1, len(dataset.recordings) // STREAMED)][:STREAMED]
    air = unbroken_air(model, replace(dataset, recordings=some))
    with compiled(build_library(model), c_chips.SANITIZERS) as program:
        replayed = program.replay(model, dataset)
        streamed = program.run(["S", "I 0", *level_orders(air)])
    on_host = outcomes(model, traces_of(dataset, model.trace, model.sensors))
    same = sum(ours == theirs for ours, theirs in zip(replayed, on_host, strict=True))
    streams_alike = streamed == in_python(model, air)
    verdicts = sum(news.event == VERDICT for news in streamed)
    figure = f"{same} of {len(on_host)}; {verdicts:,}{'' if streams_alike else ' differ'}"
    return judged(figure, same == len(on_host) and streams_alike)


def sizes(model: Model, has_targets: bool = False) -> Cells:
    with tempfile.TemporaryDirectory() as scratch:
        folder = c_chips.unpack(build_library(model), Path(scratch))
        for chip in ("this computer", "Cortex-M4", "RV32"):
            c_chips.compile_for(chip, folder)
        run = c_chips.on_cortex_m0(folder)
    ram_bytes = run.static_bytes + run.stack_bytes
    flash_fits, ram_fits = run.flash_bytes <= FLASH_BYTES, ram_bytes <= RAM_BYTES
    return {
        "classes": str(len(model.classes)),
        "Cortex-M0 flash, B": judged(f"{run.flash_bytes:,}", flash_fits or not has_targets),
        "RAM, B": judged(f"{ram_bytes:,}", ram_fits or not has_targets),
        "of it stack": str(run.stack_bytes),
        "vectors": judged("pass" if run.passed else "fail", run.passed),
    }


def _race(
    head: str, body: str, item: str, rows: np.ndarray, *flags: str
) -> tuple[float, list[str]]:
    """Nanoseconds of CPU for a row, at best of three, and the answers."""
    table = ",".join("{" + ",".join(map(str, row)) + "}" for row in rows.tolist())
    with tempfile.TemporaryDirectory() as scratch:
        source = head + _RACE.format(item=item, width=rows.shape[1], rows=table, body=body)
        Path(scratch, "race.c").write_text(source)
        c_chips.run(scratch, "gcc", "-O2", "-w", *flags, "race.c", "-o", "race")
        runs = [c_chips.run(scratch, "./race").split() for _ in range(3)]
    return min(float(run[0]) for run in runs), runs[0][1:]


def forest_rows() -> Iterator[Cells]:
    """emlearn takes only scikit-learn's forests, so both get one fitted to the model's features."""
    model = fit(exhaust(False))
    known, fresh = (
        np.array([o.features for o in outcomes(model, exhaust(f))]) for f in (False, True)
    )
    known, fresh = known[:, -127:] & ~1, fresh[:, -127:] | 1  # Its limit; none is on a threshold.
    trees, classes = len(model.stages[-1].forest.trees), len(model.classes)
    forest = RandomForestClassifier(trees, random_state=0).fit(known, exhaust(False).labels)
    voter = Voter(forest_from_sklearn(forest), ())
    translation = Translation((voter,), {"vote": voter, "leader": leader})
    words = {"x": voter.nodes[:1], "votes": voter.nodes[:1]}
    calls = ("vote(x, votes)", f"leader(votes, {classes})")
    body = "uint16_t votes[{}] = {{0}}; {}; return {};".format(
        classes, *(translation.expression(call, **words) for call in calls)
    )
    head = "#include <stdint.h>\n#include <stddef.h>\n" + translation.source(body)
    ours_ns, answers = _race(head, body, "uint16_t", fresh)

    def row(who: str, time_ns: float, theirs: list[str]) -> Cells:
        return {
            f"the same {trees} trees, on this computer": who,
            "ns": f"{time_ns:.0f}",
            "answers as nidor's": f"{np.mean(np.array(answers) == theirs):.0%}",
        }

    yield row("nidor", ours_ns, answers)
    if not find_spec("emlearn"):
        print("emlearn is left out: it is not installed", file=sys.stderr)
        return
    import emlearn

    for method in ("loadable", "inline"):
        head = emlearn.convert(forest, method=method, dtype="int16_t").save(name="peer")
        call = f"return peer_predict(x, {fresh.shape[1]});"
        theirs_ns, theirs = _race(head, call, "int16_t", fresh, f"-I{emlearn.includedir}")
        yield row(f"emlearn, {method}", theirs_ns, theirs)


def measure(options: Options) -> Iterator[Cells]:
    timed, steady = "equal, timed: recordings; verdicts in unbroken air", "equal, steady"
    name = f"simulated exhaust (targets {FLASH_BYTES:,} and {RAM_BYTES:,} B)"
    yield {"set": name, **sizes(default_model(), has_targets=True), timed: "", steady: ""}
    yield from forest_rows()
    for data in labelled_sets(options.data):
        model = fit(data.traces)
        as_steady = model if model.trace.steady else fit(data.dataset, Recipe(mode="steady"))
        yield {
            "set": data.name,
            **sizes(model),
            timed: "" if model.trace.steady else parity(model, data.dataset),
            steady: parity(as_steady, data.dataset),
        }


if __name__ == "__main__":
    run_alone(measure)
