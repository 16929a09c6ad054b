"""A caller cancels from another thread, and the unit is left as Ctrl-C leaves it: at work."""

import threading
import time

import pytest

from nidor import progress
from nidor.data.folder import DatasetFolder
from nidor.device.flash import flash
from nidor.device.monitor import Monitor, watched
from nidor.device.pull import pull
from nidor.device.record import Operator, run_campaign
from nidor.device.record_plan import open_campaign
from nidor.field.store import FieldStore
from nidor_codegen.board import load_board
from tests.support.device import served


def monitor(port, folder):
    with watched(port) as unit:
        list(Monitor(*unit).watch())


def record(port, folder):
    dataset = DatasetFolder(folder)
    campaign = open_campaign(dataset, classes=("diesel",), rate=5)
    run_campaign(campaign, campaign.steps, dataset, Operator(), port)


@pytest.mark.parametrize(
    ("work", "after_s"),
    [
        (monitor, 1),
        (record, 1),
        (lambda port, folder: pull(FieldStore(folder, may_be_new=True), port), 0),
        (lambda port, folder: flash(None, load_board("esp32-devkit"), port), 0),
    ],
)
def test_cancelled_work_leaves_the_unit_running(work, after_s, tmp_path):
    cancel, heard = threading.Event(), bytearray()
    with served(speed=5, install=True) as (_, port):
        port.listeners.append(heard.extend)
        threading.Timer(after_s, cancel.set).start()
        with pytest.raises(progress.Cancelled), progress.cancelled_by(cancel):
            work(port.name, tmp_path)
        give_up_s = time.monotonic() + 10
        while b"nidor: running" not in heard.rpartition(b"soft reboot")[2]:
            assert time.monotonic() < give_up_s
            time.sleep(0.02)


def test_a_served_board_can_be_cancelled():
    cancel = threading.Event()
    cancel.set()
    with served() as (_, port), pytest.raises(progress.Cancelled), progress.cancelled_by(cancel):
        port.wait()
