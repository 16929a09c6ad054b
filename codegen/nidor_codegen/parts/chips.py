"""What each chip's pins can do, from Espressif's datasheets and MicroPython's esp32 port."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

ChipName = Literal["esp32", "esp32s3", "esp32c3", "esp32c6"]
Arch = Literal["xtensawin", "rv32imc", "bytecode"]

LOGIC_V = 3.3  # External converters run on this too, so no bus needs level shifting.
DAMAGE_V = 3.6


@dataclass(frozen=True)
class Chip:
    title: str
    arch: Arch
    gpios: frozenset[int]
    adc1: tuple[int, ...]
    adc2: tuple[int, ...]  # Good for the supply voltage, unless the radio is on.
    adc_range_v: tuple[float, float]  # Where readings can be trusted, at 11 dB.
    reserved: Mapping[int, str]  # Each with what it already does.
    strapping: frozenset[int]
    uarts: tuple[int, ...]  # Those that the REPL leaves free.
    input_only: frozenset[int] = frozenset()
    # By the chip itself, at or after a reset, as Espressif's hardware design guidelines list them.
    # Strapping and reserved pins are left out.
    pulled_up: frozenset[int] = frozenset()
    pulled_down: frozenset[int] = frozenset()


def _serving(job: str, *gpios: int) -> dict[int, str]:
    return dict.fromkeys(gpios, job)


_FLASH = "the flash memory"
_USB = "the USB port"
_SERIAL = "the serial port"

CHIPS: Mapping[ChipName, Chip] = {
    "esp32": Chip(
        title="ESP32",
        arch="xtensawin",
        gpios=frozenset(range(40)) - {20, 24, 28, 29, 30, 31},
        adc1=(32, 33, 34, 35, 36, 37, 38, 39),
        adc2=(0, 2, 4, 12, 13, 14, 15, 25, 26, 27),
        adc_range_v=(0.15, 2.45),
        reserved=_serving(_FLASH, *range(6, 12)) | _serving(_SERIAL, 1, 3),
        strapping=frozenset({0, 2, 5, 12, 15}),
        uarts=(1, 2),
        input_only=frozenset(range(34, 40)),
        pulled_up=frozenset({14}),
        pulled_down=frozenset({4, 13}),
    ),
    "esp32s3": Chip(
        title="ESP32-S3",
        arch="xtensawin",
        gpios=frozenset(range(49)) - {22, 23, 24, 25},
        adc1=tuple(range(1, 11)),
        adc2=tuple(range(11, 21)),
        adc_range_v=(0.02, 2.9),
        reserved=_serving(_FLASH, *range(26, 33))
        | _serving(_USB, 19, 20)
        | _serving(_SERIAL, 43, 44),
        strapping=frozenset({0, 3, 45, 46}),
        uarts=(1, 2),
        pulled_up=frozenset({39}),
    ),
    "esp32c3": Chip(
        title="ESP32-C3",
        arch="rv32imc",
        gpios=frozenset(range(22)),
        adc1=tuple(range(5)),
        adc2=(),  # Espressif withdrew it as unreliable.
        adc_range_v=(0.02, 2.5),
        reserved=_serving(_FLASH, *range(11, 18))
        | _serving(_USB, 18, 19)
        | _serving(_SERIAL, 20, 21),
        strapping=frozenset({2, 8, 9}),
        uarts=(1,),
        pulled_up=frozenset({6}),
    ),
    "esp32c6": Chip(
        title="ESP32-C6",
        arch="rv32imc",
        gpios=frozenset(range(31)),
        adc1=tuple(range(7)),
        adc2=(),
        adc_range_v=(0.02, 3.1),
        reserved=_serving(_FLASH, *range(24, 31))
        | _serving(_USB, 12, 13)
        | _serving(_SERIAL, 16, 17),
        strapping=frozenset({4, 5, 8, 9, 15}),
        uarts=(1,),
        pulled_up=frozenset({6, *range(18, 24)}),
    ),
}
