import json

import pytest

from nidor.simulation.board.air import RecordedAir
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from tests.support.trained import exhaust_model, short_exhaust

TICKS_US_WRAP_S = 2**30 / 1e6

STALLING = """
import json, time
from nidor_fw.sampler import Sampler

class Frontend:
    times = []
    def read(self, levels):
        self.times.append(time.ticks_us())
        if len(self.times) == {stall_at}:
            time.sleep_ms(95)

sampler = Sampler(Frontend(), 6, 20_000)
sampler.start()
for _ in range(196):
    sampler.tick()
times = Frontend.times
offsets = [time.ticks_diff(t, times[0]) - 20_000 * n for n, t in enumerate(times)]
print(json.dumps([offsets, sampler.late_ticks, times[-1] < times[0]]))
"""

HEAP_LOCKED = """
import micropython, time, nidor_board, nidor_model as model
from nidor_fw.cycle import Cycle
from nidor_fw.sampler import Sampler

frontend = nidor_board.open_frontend(model.SENSORS, model.SIGNAL, model.PEDESTAL)
cycle, sampler = Cycle(model), Sampler(frontend, len(model.SENSORS), model.PERIOD_US)
outputs = nidor_board.open_outputs()
outputs.pump(True)

def sniff():
    started = time.ticks_us()
    micropython.heap_lock()
    sampler.start()
    cycle.start()
    sampler.feed(cycle)
    micropython.heap_unlock()
    outputs.valve(True)
    micropython.heap_lock()
    while cycle.exposing:
        sampler.feed(cycle)
    micropython.heap_unlock()
    print(model.CLASSES[cycle.nose.verdict[1]], sampler.late_ticks, time.ticks_us() < started)

sniff()
"""


def sampled(stall_at):
    with SimulatedBoard(uptime_s=TICKS_US_WRAP_S - 2) as sim:
        sim.load_firmware("nidor_fw.sampler")
        return json.loads(sim.execute(STALLING.format(stall_at=stall_at)))


def test_ticks_keep_time_across_the_wrap():
    offsets_us, late_ticks, wrapped = sampled(stall_at=0)
    assert wrapped
    assert late_ticks == 0
    assert max(map(abs, offsets_us)) < 100


def test_a_stall_is_counted_and_the_schedule_does_not_slip():
    offsets_us, late_ticks, _ = sampled(stall_at=50)
    assert late_ticks == 4
    assert max(map(abs, offsets_us[55:])) < 100


@pytest.mark.parametrize("viper", [True, False], ids=["viper", "bytecode"])
def test_a_cycle_through_the_adc_allocates_nothing_and_survives_the_wrap(viper):
    model = exhaust_model()
    board = load_board("esp32-devkit").fit(model).with_circuits_of(load_board("lab-rig"))
    air = RecordedAir(short_exhaust(smells=["gasoline"], repeats=1, days=1, adc=None))
    with SimulatedBoard(board, air, uptime_s=TICKS_US_WRAP_S - 15) as sim:
        if not sim.interpreter.is_micropython:
            pytest.skip("only MicroPython can lock its heap")
        sim.load(build_bundle(model, board, sim.interpreter.arch if viper else "bytecode"))
        assert sim.execute(HEAP_LOCKED).split() == ["gasoline", "0", "True"]
