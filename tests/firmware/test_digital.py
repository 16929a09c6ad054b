"""The drivers of digital gas sensors and of the other hygrometers, on the simulated chip.

The fakes were themselves read by others' drivers: Bosch's for the BME68x and BME280,
Sensirion's for the SGP4x, Seeed's for the Grove, and Adafruit's for the DHT22.
"""

import numpy as np
import pytest

from nidor.signal.levels import from_levels
from nidor.simulation.board.interpreter import find_interpreter
from nidor_codegen.board import load_board
from nidor_codegen.board.schedule import read_time_us
from tests.support.boards import digital_board, needs, run_on

PROFILE = [[200, 280], [320, 560], [380, 280]]
BME680, BME688 = ({"kind": kind, "profile": PROFILE} for kind in ("bme680", "bme688"))
EVERY = digital_board(
    [32], a=BME688, b=BME680 | {"address": 0x76}, sgp="sgp41", grove="grove-multichannel"
)
OHMS = [20e3, 50e6, 200e3, 3e3, 9e6, 77e3, 2e3, 30e3, 150, 5e3, 10e3, 20e3, 40e3]
DIGITAL = slice(1, 9)


def opened(signal="voltage"):
    return f"""
from array import array
frontend = nidor_board.open_frontend(nidor_board.SENSORS, {signal!r})
levels = array("H", [0] * len(nidor_board.SENSORS))
def read():
    frontend.read(levels)
    return list(levels)
def refresh():
    frontend.refresh(lambda: None)
"""


def test_analogue_and_digital_sensors_are_read_side_by_side_from_the_first_tick():
    [levels] = run_on(EVERY, opened() + "refresh()\ntell(read())", OHMS)
    assert from_levels(levels[DIGITAL], "ohms") == pytest.approx(OHMS[DIGITAL], rel=0.01)
    volts = from_levels(levels, "volts")
    assert volts[0] == pytest.approx(5 * 9115 / 29_115, rel=0.01)
    assert volts[9:] == pytest.approx([2.2, 1.65, 1.1, 0.66], rel=0.01)


@pytest.mark.parametrize(("signal", "unit"), [("conductance", "ohms"), ("count", "counts")])
def test_an_sgp40_gives_its_raw_ticks_or_the_resistance_that_they_stand_for(signal, unit):
    script = opened(signal) + "refresh()\ntell(read())"
    [levels] = run_on(digital_board(sgp="sgp40"), script, [2**15])
    assert from_levels(levels, unit) == pytest.approx(2**15 if unit == "ohms" else 30720, rel=0.005)


def test_no_tick_waits_for_a_sensor():
    script = """
longest_us = 0
for tick in range(200):
    began_us = time.ticks_us()
    frontend.read(levels)
    longest_us = max(longest_us, time.ticks_diff(time.ticks_us(), began_us))
    time.sleep_ms(20)
tell(longest_us, min(levels))
"""
    [(longest_us, lowest)] = run_on(EVERY, opened() + script, OHMS)
    assert longest_us <= read_time_us(EVERY)
    assert lowest > 0


@pytest.mark.skipif(not find_interpreter().is_micropython, reason="only MicroPython locks its heap")
def test_sampling_needs_no_heap_even_when_the_bus_fails():
    script = """
import micropython
from nidor_fw.sampler import Sampler
refresh()
sampler = Sampler(frontend, len(levels), 20_000)
sampler.pause = frontend.pause
def locked():
    micropython.heap_lock()
    sampler.start()
    for tick in range(300):
        wiring.i2c.fail_next += tick % 100 == 5
        wiring.i2c.fakes[0x59].corrupt_next += tick == 150
        sampler.tick()
        assert min(sampler.raw)
    micropython.heap_unlock()
locked()
tell(frontend.bus_errors)
"""
    assert run_on(EVERY, opened() + script, OHMS) == [4]


@pytest.mark.parametrize("sensor", [BME680, BME688], ids=["bme680", "bme688"])
def test_the_heater_runs_the_same_whatever_is_pruned_and_at_any_rate(sensor):
    script = """
from nidor_fw.sampler import Sampler
refresh()
chip = wiring.i2c.fakes[0x77]
sampler = Sampler(frontend, len(levels), PERIOD_US)
sampler.pause = frontend.pause
chip.heated = [0] * 3
for tick in range(20_000_000 // PERIOD_US + 1):
    sampler.tick()
tell(list(chip.registers[0x5A:0x6F]), chip.heated, list(sampler.raw))
"""
    whole = digital_board(bme=sensor)
    pruned = whole.fit(needs([whole.sensors[1]]))
    [fast] = run_on(whole, f"PERIOD_US = 20_000{opened()}{script}", [1e6, 1e5, 1e4])
    [slow] = run_on(pruned, f"PERIOD_US = 5_000_000{opened()}{script}", [1e5])
    assert slow[0] == fast[0]
    assert slow[1] == pytest.approx(fast[1], abs=1)
    assert min(slow[1]) >= 16
    assert from_levels([*slow[2], fast[2][1]], "ohms") == pytest.approx(1e5, rel=0.01)


def test_a_chip_that_loses_power_shows_as_open_and_is_set_up_again():
    script = """
refresh()
chips, wiring.i2c.fakes = wiring.i2c.fakes, {}
frontend.pause(2000)
tell(read())
chips[0x77].write(0xE0, b"\\xb6")
chips[0x76].write(0xE0, b"\\xb6")
chips[0x08].heating = False
wiring.i2c.fakes = chips
frontend.pause(4000)
tell(read())
chips[0x77].write(0xE0, b"\\xb6")
chips[0x76].write(0xE0, b"\\xb6")
chips[0x08].heating = False
frontend.pause(8000)
tell(read())
"""
    unplugged, *mended = run_on(EVERY, opened() + script, OHMS)
    assert unplugged[1:] == [0] * 12
    for levels in mended:
        assert from_levels(levels[DIGITAL], "ohms") == pytest.approx(OHMS[DIGITAL], rel=0.01)
        assert from_levels(levels[9], "volts") == pytest.approx(2.2, rel=0.01)


def test_after_a_pause_no_reading_is_left_from_before_it():
    script = """
refresh()
_chip.wiring._channel_uv = lambda channel: 2_500_000
time.sleep(60)
refresh()
tell(read())
"""
    [levels] = run_on(EVERY, opened() + script, OHMS)
    assert levels[DIGITAL] == pytest.approx([25_000] * 8, abs=5)
    assert from_levels(levels[9:], "volts") == pytest.approx(2.5, rel=0.005)


@pytest.mark.parametrize("stop_after_ms", [3000, 99_000])
def test_the_nox_pixel_is_never_left_conditioning(stop_after_ms):
    script = f"""
def idle(began_ms=time.ticks_ms()):
    if time.ticks_diff(time.ticks_ms(), began_ms) > {stop_after_ms}:
        raise KeyboardInterrupt
try:
    frontend.refresh(idle)
except KeyboardInterrupt:
    pass
chip = wiring.i2c.fakes[0x59]
tell(chip.conditioning, chip.longest_conditioning_us / 1000)
"""
    [(conditioning, lasted_ms)] = run_on(digital_board(sgp="sgp41"), opened() + script)
    assert not conditioning
    assert min(stop_after_ms, 9000) <= lasted_ms < 10_000


def test_a_second_front_end_shares_each_chips_driver():
    script = """
refresh()
other = nidor_board.open_frontend(nidor_board.SENSORS, "voltage")
for tick in range(100):
    read()
    other.read(levels)
    frontend.pause(20)
tell(min(levels), other.bus_errors)
"""
    [(lowest, errors)] = run_on(EVERY, opened() + script, OHMS)
    assert lowest > 0
    assert errors == 0


@pytest.mark.parametrize("load_ohm", [1000, "unknown"])
def test_an_mq135_at_the_top_of_its_datasheets_range_can_be_read(load_ohm):
    board = load_board("mq-starter")
    channel = board.channels[3].model_copy(update={"load_ohm": load_ohm})
    board = board.model_copy(update={"channels": (channel,)})
    script = opened() + "for tick in range(20):\n    tell(read()[0])\n    time.sleep(1)"
    levels = run_on(board, script, [720e3])
    assert min(levels) > 0
    assert np.median(from_levels(levels, "volts")) == pytest.approx(5 * 962 / 721e3, rel=0.1)


CLIMATES = {
    "bme280": digital_board([32], {"kind": "bme280"}),
    "dht22": digital_board([32], {"kind": "dht22", "pin": 4}),
    "bme680": digital_board([32], {"kind": "bme680"}, bme=BME680).fit(needs(["GPIO32"])),
    "bme688": load_board("bme688"),
}
MEASURE = """
context = nidor_board.open_context()
def measure(celsius, percent):
    longest_us = 0
    for step in range(300):
        world.temperature_c, world.humidity_pct = celsius, percent
        began_us = time.ticks_us()
        context.poll()
        longest_us = max(longest_us, time.ticks_diff(time.ticks_us(), began_us))
        time.sleep_ms(40)
    tell(context.temperature_cdeg, context.humidity_cpct, context.failing(), longest_us)
"""


@pytest.mark.parametrize("board", CLIMATES.values(), ids=CLIMATES)
def test_each_hygrometer_measures_in_short_steps_and_is_missed(board):
    script = """
measure(-12.3, 87.6)
measure(41.5, 12.0)
wiring.i2c.fakes, wiring.lines = {}, {}
measure(0, 0)
measure(0, 0)
"""
    cold, hot, _, gone = run_on(board, MEASURE + script)
    assert cold[:2] + hot[:2] == pytest.approx([-1230, 8760, 4150, 1200], abs=2)
    assert cold[2] == hot[2] == []
    assert max(cold[3], hot[3]) < 7000
    assert gone[:3] == [None, None, ["climate"]]


def test_a_dht22_is_not_hurried_and_a_wrong_checksum_is_not_believed():
    script = """
context = nidor_board.open_context()
wiring.lines[4].corrupt_next = 1
context.settle()
tell(context.humidity_cpct)
context.settle(3000)
tell(context.humidity_cpct)
"""
    assert run_on(CLIMATES["dht22"], script) == [None, 5000]


def test_a_bmp280_is_not_taken_for_a_bme280():
    script = MEASURE + "wiring.i2c.fakes[0x76].registers[0xD0] = 0x58\nmeasure(20, 50)"
    assert run_on(CLIMATES["bme280"], script)[0][:3] == [None, None, ["climate"]]
