"""How each type of metal-oxide sensor responds.

Slopes for the main gases of the TGS2600, 2602, 2610, 2611, 2612 and 2620, MP135, WSP1110 and
WSP2110 are rough published readings of their datasheets' plots. WSP1110 is an NO2 sensor, whatever
the exhaust paper's table says. The MQ slopes and knees are from the curves that MQSensorsLib
publishes, and the SGP4x's slope for ethanol from its datasheet. All else is assumed, within the
datasheets' ranges where they give any. A BME68x's steps do not affect each other, as real ones do.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from nidor.core.errors import NidorError


@dataclass(frozen=True)
class SensorType:
    """`gases` maps a gas to (knee in ppm, slope): well past the knee, Rs goes as ppm ** -slope.

    NO2 acts the other way and raises Rs.
    """

    air_ohm: float
    rise_s: float
    gases: Mapping[str, tuple[float, float]]


# fmt: off
_PAPER_TYPES = {
    "GSBT11": SensorType(20e3, 9, {
        "CO": (150, .30), "H2": (60, .35), "alkanes": (40, .35), "aromatics": (.8, .45),
        "aldehydes": (1, .45), "ethanol": (3, .45), "NO2": (6, .5)}),
    "MP135": SensorType(120e3, 6, {
        "CO": (15, .40), "H2": (4, .45), "alkanes": (30, .35), "aromatics": (10, .35),
        "aldehydes": (8, .35), "ethanol": (2, .50), "NH3": (40, .30), "NO2": (8, .5)}),
    "MP901": SensorType(80e3, 7, {
        "CO": (80, .30), "H2": (25, .35), "alkanes": (30, .35), "aromatics": (3, .40),
        "aldehydes": (2, .40), "ethanol": (1, .50), "NO2": (6, .5)}),
    "WSP1110": SensorType(500e3, 14, {
        "CO": (600, .25), "H2": (300, .25), "ethanol": (60, .30), "NO2": (.125, 1.0)}),
    "WSP2110": SensorType(100e3, 9, {
        "CO": (120, .30), "H2": (12, .44), "alkanes": (40, .35), "aromatics": (1, .45),
        "aldehydes": (1, .45), "ethanol": (2, .45), "NO2": (5, .5)}),
    "TGS2600": SensorType(30e3, 5, {
        "CO": (6, .22), "H2": (1, .35), "methane": (200, .08), "alkanes": (2, .30),
        "aromatics": (8, .30), "aldehydes": (6, .30), "ethanol": (1.2, .32), "NO2": (8, .5)}),
    "TGS2602": SensorType(32e3, 10, {
        "H2": (60, .25), "aromatics": (.2, .59), "aldehydes": (2, .40), "ethanol": (.6, .43),
        "NH3": (2, .29), "H2S": (.1, .34), "NO2": (4, .5)}),
    "TGS2603": SensorType(63e3, 10, {
        "H2": (25, .30), "aromatics": (12, .35), "aldehydes": (5, .35), "ethanol": (.6, .50),
        "NH3": (6, .35), "H2S": (.3, .45), "NO2": (5, .5)}),
    "TGS2610": SensorType(25e3, 6, {
        "CO": (900, .30), "H2": (40, .45), "methane": (60, .45), "alkanes": (20, .53),
        "aromatics": (80, .40), "ethanol": (50, .45), "NO2": (30, .5)}),
    "TGS2611": SensorType(20e3, 6, {
        "CO": (900, .30), "H2": (50, .40), "methane": (45, .47), "alkanes": (60, .42),
        "aromatics": (120, .35), "ethanol": (70, .40), "NO2": (30, .5)}),
    "TGS2612": SensorType(30e3, 8, {
        "H2": (400, .35), "methane": (35, .51), "alkanes": (25, .51), "ethanol": (2000, .30),
        "NO2": (60, .5)}),
    "TGS2620": SensorType(40e3, 5, {
        "CO": (12, .45), "H2": (3, .50), "methane": (150, .30), "alkanes": (5, .48),
        "aromatics": (5, .45), "aldehydes": (4, .45), "ethanol": (1.5, .53), "NO2": (8, .5)}),
}
_MAKER_TYPES = {
    "MQ-2": SensorType(90e3, 8, {
        "CO": (30, .32), "H2": (7, .46), "methane": (45, .38), "alkanes": (3.6, .45),
        "aromatics": (20, .35), "aldehydes": (15, .35), "ethanol": (8, .37), "NO2": (15, .5)}),
    "MQ-3": SensorType(150e3, 8, {
        "CO": (72, .26), "alkanes": (38, .31), "aromatics": (20, .37), "aldehydes": (5, .45),
        "ethanol": (.44, .66), "NO2": (15, .5)}),
    "MQ-4": SensorType(110e3, 8, {
        "CO": (110, .05), "H2": (60, .18), "methane": (16, .36), "alkanes": (38, .32),
        "ethanol": (58, .07), "NO2": (30, .5)}),
    "MQ-5": SensorType(300e3, 8, {
        "CO": (9, .17), "H2": (.8, .26), "methane": (1.5, .39), "alkanes": (.85, .41),
        "ethanol": (10, .20), "NO2": (30, .5)}),
    "MQ-6": SensorType(250e3, 8, {
        "CO": (32, .07), "H2": (22, .28), "methane": (6.3, .40), "alkanes": (4.5, .43),
        "ethanol": (48, .17), "NO2": (30, .5)}),
    "MQ-7": SensorType(60e3, 10, {
        "CO": (8, .45), "H2": (3, .55), "alkanes": (40, .13), "aldehydes": (20, .25),
        "ethanol": (15, .25), "NO2": (15, .5)}),
    "MQ-8": SensorType(700e3, 8, {
        "CO": (2500, .12), "H2": (52, 1.45), "methane": (40, .15), "alkanes": (17, .32),
        "ethanol": (28, .54), "NO2": (30, .5)}),
    "MQ-9": SensorType(30e3, 10, {
        "CO": (8, .45), "H2": (10, .45), "methane": (11, .38), "alkanes": (7, .46),
        "ethanol": (20, .30), "NO2": (15, .5)}),
    "MQ-135": SensorType(150e3, 10, {
        "CO": (3.9, .25), "aromatics": (.55, .29), "aldehydes": (.46, .30), "ethanol": (1.3, .31),
        "NH3": (4.3, .40), "H2S": (1, .30), "NO2": (8, .5)}),
    "GM-102B": SensorType(15e3, 10, {
        "CO": (300, .25), "aldehydes": (20, .30), "ethanol": (30, .30), "NO2": (.1, .8)}),
    "GM-302B": SensorType(60e3, 6, {
        "CO": (100, .25), "H2": (30, .35), "aldehydes": (5, .35), "ethanol": (1, .50),
        "NO2": (8, .5)}),
    "GM-502B": SensorType(50e3, 6, {
        "CO": (60, .30), "H2": (20, .35), "aromatics": (1, .40), "aldehydes": (1, .40),
        "ethanol": (2, .42), "NH3": (10, .30), "NO2": (6, .5)}),
    "GM-702B": SensorType(40e3, 6, {
        "CO": (5, .45), "H2": (5, .45), "aldehydes": (20, .30), "ethanol": (20, .30),
        "NO2": (10, .5)}),
    "SGP4x-VOC": SensorType(26e3, 6, {
        "CO": (10, .30), "H2": (.5, .40), "alkanes": (10, .30), "aromatics": (.5, .40),
        "aldehydes": (.5, .40), "ethanol": (.3, .42), "NH3": (5, .30), "NO2": (2, .5)}),
    "SGP4x-NOX": SensorType(200, 30, {"ethanol": (100, .20), "NO2": (.05, .6)}),
}
# fmt: on
SENSOR_TYPES: Mapping[str, SensorType] = _PAPER_TYPES | _MAKER_TYPES
PAPER_SENSORS = tuple(_PAPER_TYPES)

# Assumed, for a BME68x: the temperature at which it feels each gas best, and its curve there.
_HOT_PLATE = {
    "CO": (200, 5, 0.40),
    "aldehydes": (240, 1, 0.40),
    "ethanol": (290, 0.8, 0.50),
    "H2": (310, 3, 0.45),
    "aromatics": (350, 1, 0.40),
    "alkanes": (390, 10, 0.40),
    "NO2": (180, 1, 0.50),
}
_BEST_WITHIN_C = 70  # This far from its best, a gas's knee is e times as high.
_ACTIVATION_K = 6000  # A hotter oxide conducts better: 100k at 320 C, 1.3M at 200 C.


def _hot_plate(celsius: int) -> SensorType:
    gases = {
        gas: (knee * math.exp(((celsius - best_c) / _BEST_WITHIN_C) ** 2), slope)
        for gas, (best_c, knee, slope) in _HOT_PLATE.items()
    }
    air_ohm = 100e3 * math.exp(_ACTIVATION_K * (1 / (celsius + 273) - 1 / 593))
    return SensorType(air_ohm, 1600 / celsius, gases)


def sensor_type(name: str) -> SensorType:
    """What follows a # tells sensors of one type apart."""
    name = name.partition("#")[0]
    if step := re.fullmatch(r"BME68x-([1-3]\d\d|400)C", name):
        return _hot_plate(int(step[1]))
    if name not in SENSOR_TYPES:
        raise NidorError(
            f"The simulator has no sensor {name!r}.",
            f"Choose from {', '.join(SENSOR_TYPES)}, or BME68x-100C to -400C.",
        )
    return SENSOR_TYPES[name]
