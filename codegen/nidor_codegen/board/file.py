"""Reads and writes board files, with messages fit for TOML typed by hand."""

import difflib
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel, ValidationError

from nidor_codegen.board.checks import NO_CIRCUIT
from nidor_codegen.errors import NidorError, require_known_version
from nidor_codegen.parts import DIGITAL_SENSORS, converter_named
from nidor_codegen.parts.channel import Circuit
from nidor_codegen.parts.schema import Section, lowered

if TYPE_CHECKING:
    from nidor_codegen.board import Board

FORMAT = 1
MAX_FILE_BYTES = 64 * 1024  # Twenty times the largest stock board.
_MAX_PROBLEMS = 8
_PASSWORD_KEY = r"(?i)(pass\w*|(?<![a-z])(?:psk|pwd?|key|token|secret)\b)"


def read_board(path: Path, schema: "type[Board]") -> "Board":
    document = _read_toml(path)
    require_known_version(document.get("format"), FORMAT, path)
    try:
        return schema.model_validate({"name": path.stem, **_with_shared_circuit(document)})
    except ValidationError as error:
        problems = {str(problem): problem for problem in _problems(error, document)}
    if len(problems) == 1:
        raise problems.popitem()[1].at(path)
    lines = list(problems)
    if len(lines) > _MAX_PROBLEMS:
        lines[_MAX_PROBLEMS:] = [f"And {len(lines) - _MAX_PROBLEMS} more."]
    raise NidorError("\n  ".join([f"{path}:", *lines]))


def _read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise NidorError(
            f"{path} is over {MAX_FILE_BYTES // 1024} kB, too large for a board file.",
            "Check that it is the right file.",
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise NidorError(
            f"{path} is not UTF-8 text, as TOML must be.", "Save it as UTF-8."
        ) from None
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = f" The line is: {text.split(chr(10))[int(place[1]) - 1][:100]}" if place else ""
        line = _without_password(line)
        if hidden := [c for c in line if not c.isprintable() and not c.isascii()]:
            name = unicodedata.name(hidden[0], "hidden character").lower()
            raise NidorError(
                f"{path} is not valid TOML: it has a {name} (U+{ord(hidden[0]):04X}).{line}\n",
                "Type that line again.",
            ) from None
        raise NidorError(
            f"{path} is not valid TOML: {error}.{line}\n",
            'Text goes in straight quotes, as in part = "TGS2600"; numbers have a decimal point '
            "and no unit; each sensor starts with [[channels]].",
        ) from None


def _without_password(text: str) -> str:
    """One has no place in a board file, but may have been typed there, alone or in an address."""
    return re.sub(rf"{_PASSWORD_KEY}(\W).*", r"\1\2...", re.sub(r":(?!//).*@", ":...@", text))


def _with_shared_circuit(document: Mapping[str, Any]) -> dict[str, Any]:
    """Hand what [circuit] says to each channel that does not say otherwise."""
    board = dict(document)
    if isinstance(board.get("circuit"), dict):
        circuit = board.pop("circuit")
        if isinstance(channels := board.get("channels"), list):
            board["channels"] = [
                circuit | c if isinstance(c, dict) and not _is_digital(c, board) else c
                for c in channels
            ]
    return board


def _is_digital(channel: object, document: Mapping[str, Any]) -> bool:
    converters, name = document.get("converters"), converter_named(channel)
    part = converters.get(name) if isinstance(converters, dict) else None
    kind = lowered(part.get("kind")) if isinstance(part, dict) else None
    kinds = (get_args(sensor.model_fields["kind"].annotation) for sensor in DIGITAL_SENSORS)
    return any(kind in known for known in kinds)


def _problems(error: ValidationError, document: Mapping[str, Any]) -> Iterator[NidorError]:
    for item in error.errors():
        if not item["loc"]:
            wiring = item["ctx"]["error"]
            lines = str(wiring).splitlines()
            yield from [wiring] if len(lines) == 1 else map(NidorError, lines)
            continue
        place, key = _place(item["loc"], document)
        message = item["msg"].removeprefix("Value error, ").removeprefix("Input ")
        match item["type"]:
            case "missing" | "too_short" if key == "channels":
                # A digital sensor that is refused would have brought channels of its own.
                refused = any(other["loc"][:1] == ("converters",) for other in error.errors())
                if not document.get("channels") and not refused:
                    yield NidorError("There is no sensor.", "Add a [[channels]] section for each.")
            case "missing" if key in Circuit.model_fields and _is_digital(item["input"], document):
                yield NO_CIRCUIT.at(place)
            case "missing" | "union_tag_not_found":
                key = key if item["type"] == "missing" else "kind"
                shared = item["loc"][0] == "channels" and key in Circuit.model_fields
                yield NidorError(f"{'[circuit]' if shared else place} lacks {key}.", "Add it.")
            case "extra_forbidden":
                yield NidorError(f"{place} has an unknown key, {key}.", _suggestion(key))
            case "union_tag_invalid":
                yield NidorError(f"{place}: kind should be one of {item['ctx']['expected_tags']}.")
            case "too_long" if key in ("channels", "converters", "relays"):
                most = item["ctx"]["max_length"]
                yield NidorError(f"There are more than {most} {key}.", "Remove some.")
            case "model_type" | "dict_type" if item["loc"][0] == "relays":
                yield NidorError("Give each relay a section with a name, such as [relays.flap].")
            case "string_pattern_mismatch" if key == "its name":
                rule = "Use up to 16 of a to z, 0 to 9 and _, with a letter first."
                yield NidorError(f"{place} has a name that a unit cannot take.", rule)
            case "tuple_type" if key == "when":
                yield NidorError(f'{place}: when should be a list of names, such as ["coffee"].')
            case "tuple_type" if key == "channels":
                yield NidorError("Start each channel with [[channels]], in double brackets.")
            case "model_type" | "dict_type" | "model_attributes_type":
                cause = f"{key} should be a section, with its keys on the lines below."
                yield NidorError(cause).at(place)
            case _:
                value = _without_password(repr(item["input"]))[:60]
                yield NidorError(f"{place}: {key} is {value}, but {_clause(message)}.")


def _clause(message: str) -> str:
    return "it " + re.sub(r"^\w+ should", "should", message).split(", unable to")[0]


def _place(location: tuple[int | str, ...], document: Mapping[str, Any]) -> tuple[str, str]:
    """The section that a problem is in, as the user wrote it, and the key."""
    match location:
        case ("channels", int(index), _, str(key), *_):
            inherited = (
                key in document.get("circuit", ()) and key not in document["channels"][index]
            )
            return "[circuit]" if inherited else f"Channel {index + 1}", key
        case ("converters", name, _, key, *_):
            return f"[converters.{name}]", str(key)
        case ("converters", name, *_):
            return f"[converters.{name}]", "its name"
        case ("relays", name, key, *_):
            return f"[relays.{name}]", "its name" if key == "[key]" else str(key)
        case ("climate", _, str(key), *_):
            return "[climate]", key
        case ("climate",):
            return "[climate]", "climate"
        case (section, str(key), *_):
            return f"[{section}]", key
    return "The file", str(location[0])


def _suggestion(key: str) -> str:
    def keys(section: type[BaseModel]) -> set[str]:
        return set(section.model_fields).union(*map(keys, section.__subclasses__()))

    known = keys(Section) | {"circuit"}
    if re.search(_PASSWORD_KEY, key):
        return "Remove it: nidor flash asks, or reads NIDOR_WIFI_PASSWORD and NIDOR_MQTT_PASSWORD."
    if key in known:
        return "It belongs under another heading, or above the first."
    close = difflib.get_close_matches(key.lower(), sorted(known), n=1)
    return f"Did you mean {close[0]}?" if close else "Remove it."


def board_toml(board: "Board") -> str:
    """The text of a board file that reads back as `board`."""
    import tomlkit

    document = board.model_dump(mode="json", exclude_none=True)
    channels = document.pop("channels")
    wired = [channel for channel in channels if "supply_v" in channel]
    for channel in wired:
        channel.setdefault("divider_ohm", "none")
    circuit = {
        key: Counter(_hashable(channel[key]) for channel in wired).most_common(1)[0][0]
        for key in (Circuit.model_fields if wired else ())
    }
    if shared := {key: value for key, value in circuit.items() if value is not False}:
        document["circuit"] = shared
    own_keys = ("input", "part", "name", "suggested", *circuit)
    document["channels"] = [
        {k: c[k] for k in own_keys if k in c and _hashable(c[k]) != circuit.get(k)}
        for c in channels
    ]
    for heading, part in board.optional_parts.items():
        # TOML has no null, and a key that must be given says "none" instead.
        empty = (key for key, value in part if value is None)
        for key in (key for key in empty if type(part).model_fields[key].is_required()):
            document[heading][key] = "none"
    for heading in ("converters", "relays"):
        if not document[heading]:
            del document[heading]
    return tomlkit.dumps(_as_typed(document))


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _as_typed(value: Any, key: str = "") -> Any:
    """Write numbers as people do: 10000 for 10000.0, and addresses in hexadecimal."""
    import tomlkit

    if isinstance(value, dict):
        return {name: _as_typed(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_typed(item) for item in value]
    if key == "address":
        return tomlkit.value(f"0x{value:02X}")
    return int(value) if isinstance(value, float) and value.is_integer() else value
