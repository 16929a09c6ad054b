import numpy as np
import pytest

from nidor.core.errors import NidorError
from nidor.simulation.board.air import RoadAir
from nidor.simulation.drive import Drive
from nidor.simulation.exhaust import simulate_exhaust

SENSORS = ("TGS2600", "TGS2602")


def test_every_rate_and_length_samples_the_same_air():
    short, long = Drive(1, sensors=SENSORS, seed=3), Drive(2, sensors=SENSORS, seed=3)
    assert long.plumes[: len(short.plumes)] == short.plumes
    (_, slow), (_, fast) = next(short.blocks(1, None)), next(long.blocks(5, None))
    until = int(short.plumes[-1].end_s)
    np.testing.assert_allclose(slow[:until], fast[::5][:until], rtol=1e-5)
    assert Drive(1, sensors=SENSORS, seed=4).plumes != short.plumes


def test_the_truth_says_when_the_sensors_respond():
    drive = Drive(2, sensors=SENSORS, smells=["gasoline"], hazards=["strength", "gusts", "short"])
    for plume in drive.plumes:
        earlier, before, after = drive.ohms(plume.start_s + np.array([-5, 0, 5]))
        assert (before >= earlier).all()
        assert (after < 0.9 * before).all()
        ending, later = drive.ohms(plume.end_s + np.array([0, 15]))
        assert (later > ending).all()


def test_a_day_on_the_road_meets_every_hazard():
    drive = Drive(8, sensors=SENSORS)
    met = {hazard for plume in drive.plumes for hazard in plume.hazards}
    assert met == {"short", "second", "false-start"}
    assert len(drive.false_starts) == sum("false-start" in p.hazards for p in drive.plumes)
    step_s = drive.humidity_steps_s[0]
    assert np.ptp(drive.climate(np.array([step_s, step_s + 60]))[1]) > 5
    assert not any(plume.hazards for plume in Drive(8, sensors=SENSORS, hazards=()).plumes)


@pytest.mark.parametrize("wrong", [{"hours": 0}, {"hours": np.nan}, {"hazards": ["fog"]}])
def test_a_drive_that_cannot_be_is_refused(wrong):
    with pytest.raises(NidorError):
        Drive(**wrong)


def test_behind_a_valve_the_sensors_smell_the_road_only_while_it_is_open():
    drive = Drive(1, sensors=SENSORS, smells=["gasoline"], hazards=["gusts"])
    bench = simulate_exhaust(sensors=SENSORS, repeats=1, days=1, rate_hz=1)
    in_the_open, behind = RoadAir(bench, drive, False), RoadAir(bench, drive, True)
    for times_s in np.arange(3000.0).reshape(-1, 100):
        np.testing.assert_allclose(in_the_open.read(times_s), drive.ohms(times_s), rtol=1e-3)
    clean, smelling = drive.ohms(np.array([0.0, 380]))
    np.testing.assert_allclose(behind.read(np.array([301.0]))[0], clean, rtol=1e-5)
    behind.switch(301, True)
    np.testing.assert_allclose(behind.read(np.array([380.0]))[0], smelling, rtol=0.02)
    behind.switch(380, False)
    np.testing.assert_allclose(behind.read(np.array([1050.0]))[0], clean, rtol=0.01)
