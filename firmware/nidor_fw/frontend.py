"""The sensor array as one object: reads every converter and gives one level a sensor."""

from array import array

from nidor_fw.levels import NO_READING, log_table, to_levels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from nidor_fw.drivers.converter import Converter

    # The converter's index, its input, and then the figures that the converter's `plan` takes.
    Channel = tuple[Any, ...]


class Frontend:
    def __init__(
        self,
        converters: "Sequence[Converter]",
        channels: "Sequence[Channel]",
        signal: str,
        pedestal: int,
    ) -> None:
        self.channels = channels
        self._count = len(channels)
        self.readings = array("I", [NO_READING] * self._count)
        self._table = log_table()
        self._plans = array("I")
        self._owners = [converters[channel[0]] for channel in channels]
        for slot, channel in enumerate(channels):
            converter = self._owners[slot]
            converter.add(slot, channel[1], signal == "count")
            self._plans.extend(array("I", converter.plan(channel[2:], signal, pedestal)))
        self._converters = [converter for converter in converters if converter in self._owners]
        self.digital = [owner.sensor for owner in self._owners]  # By channel; None if analogue.
        pacer = max(self._converters, key=lambda converter: converter.sensor is not None)
        self.pause, self.refresh = pacer.pause, pacer.refresh

    def read(self, levels: "array[int]") -> None:
        """Fill one level a sensor. It neither allocates nor raises."""
        readings = self.readings
        for converter in self._converters:
            converter.read(readings)
        to_levels(readings, levels, self._plans, self._table, self._count)

    @property
    def bus_errors(self) -> int:
        return sum(converter.errors for converter in self._converters)

    def scales(self) -> "list[tuple[float, float]]":
        """For nidor_fw.channels."""
        pairs = zip(self._owners, self.channels)
        return [(owner.uv_per_unit, 0 if owner.sensor else channel[4]) for owner, channel in pairs]

    def pin_uv(self, sensor: int) -> "int | None":
        """The sensor's last reading, as microvolts at the converter; None if that was silent."""
        reading = self.readings[sensor]
        return None if reading == NO_READING else round(reading * self._owners[sensor].uv_per_unit)
