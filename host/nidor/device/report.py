"""What an owner of real hardware can send us, to check nidor's estimates against.

Each fact is chosen by name, and none is text that its owner wrote or that tells one unit from
another: no port, path, chip id, date, place, network, class or model.
"""

import json
import platform
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
from serial.tools.list_ports import comports

from nidor import progress
from nidor.core.files import marked
from nidor.device.bench import Bench, Stream, at_rail
from nidor.device.link import Link
from nidor.device.origin import board_copy
from nidor.device.resources import Resources
from nidor.signal.levels import from_levels
from nidor_codegen.board.catalogue import find_sensor_type
from nidor_codegen.parts import OPTIONAL_PARTS

FORMAT, VERSION = "nidor-doctor", 1
KIND = marked("a report of nidor doctor", rf'^{{\s*"format": "{FORMAT}"')
_PACKAGES = ("nidor", "esptool", "mpremote", "mpy-cross", "pyserial")
_NOISE_S = 5
_CHIP = "[getattr(sys.implementation,'_build',None),machine.freq(),os.statvfs('/')]"


class Report:
    """It grows as the examination goes on, so one that fails halfway has still told something."""

    def __init__(self) -> None:
        self._facts: dict[str, Any] = {"format": FORMAT, "version": VERSION}
        self._facts["computer"] = {
            "python": platform.python_version(),
            "system": platform.system(),
            "processor": platform.machine(),
            **dict(_versions()),
        }
        self._names: dict[str, str] = {}
        self._kinds: dict[str, str] = {}  # By the name that its owner gave each converter.

    def text(self) -> str:
        return json.dumps(self._facts, indent=1) + "\n"

    def add_unit(self, link: Link) -> None:
        link.run("import machine,os,sys")
        build, clock_hz, (block_bytes, _, blocks, *_) = link.evaluate(_CHIP)
        usb = (info for info in comports() if info.device == link.port and info.vid)
        self._facts["unit"] = {
            "machine": link.device.machine,
            "micropython": link.device.version_text,
            "build": build,
            "arch": link.device.arch,
            "clock_mhz": clock_hz // 1_000_000,
            "filesystem_bytes": block_bytes * blocks,
            "usb_id": next((f"{info.vid:04x}:{info.pid:04x}" for info in usb), None),
        }

    def add_board(self, link: Link) -> None:
        if text := board_copy(link):
            board = tomllib.loads(text)
            self._kinds = {name: each["kind"] for name, each in board.get("converters", {}).items()}
            self._facts["board"] = {
                "converters": list(self._kinds.values()),
                "parts": [heading for heading in OPTIONAL_PARTS if heading in board],
                "i2c_hz": board.get("i2c", {}).get("frequency_hz"),
            }

    def add_resources(self, resources: Resources) -> None:
        self._facts["resources"] = asdict(resources)

    def add_channels(self, bench: Bench, period_us: int) -> None:
        with progress.task("Measuring the noise", _NOISE_S) as advance:
            stream = bench.stream(period_us, max(10, _NOISE_S * 1_000_000 // period_us), advance)
        rig, circuits = bench.rig, bench.inspect()["circuits"]
        self._facts["sampling"] = {
            "period_us": period_us,
            "estimated_shortest_period_us": rig.shortest_period_us,
            "read_times_us": bench.read_times_us,
            "readings": len(stream.ticks),
            **{key: getattr(stream, key) for key in ("lost_ticks", "late_ticks", "bus_errors")},
        }
        self._facts["channels"] = []
        for index, (sensor, socket) in enumerate(zip(rig.sensors, rig.inputs, strict=True)):
            for subject in (sensor, f"{sensor} on {socket}"):
                self._names[subject] = f"channel {index + 1}"
            part, (converter, _, pin) = find_sensor_type(sensor), socket.rpartition(".")
            self._facts["channels"].append(
                {
                    "part": part and part.name,
                    "converter": self._kinds.get(converter),
                    "input": pin,
                    "circuit": circuits[index],
                    **_noise(stream, index, in_volts=bool(circuits[index])),
                }
            )

    def add_states(self, states: Iterable[tuple[str, str]]) -> None:
        """Of each finding, by its subject. A channel goes by its number."""
        self._facts["findings"] = {self._names.get(what, what): state for what, state in states}

    def add_failure(self, error: Exception) -> None:
        self._facts["failure"] = type(error).__name__


def _versions() -> Iterator[tuple[str, str | None]]:
    for package in _PACKAGES:
        try:
            yield package, version(package)
        except PackageNotFoundError:
            yield package, None


def _noise(stream: Stream, index: int, in_volts: bool) -> dict[str, float]:
    """About a straight line, spikes and all. Millivolts are the sensor's, before any divider."""
    good = ~at_rail(stream.levels[:, index])
    figures = {"out_of_range_share": round(1 - float(good.mean()), 3)}
    if good.sum() > 2:
        time_s, levels = stream.time_s[good], stream.levels[good, index]
        values = 1000 * from_levels(levels, "volts") if in_volts else from_levels(levels, "ohms")
        scatter = values - np.polyval(np.polyfit(time_s, values, 1), time_s)
        unit = "mv" if in_volts else "ohm"
        figures |= {
            f"rest_{unit}": round(float(np.median(values)), 2),
            f"noise_{unit}": round(float(scatter.std()), 3),
            "noise_pct": round(float(100 * scatter.std() / np.median(values)), 3),
            f"largest_spike_{unit}": round(float(np.abs(scatter).max()), 2),
        }
    return figures
