"""What a page needs to draw its charts: ECharts as NiceGUI installs it, and draw.js."""

import base64
import hashlib
import re
import zlib
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from pydantic_core import to_json

GLUE = (files(__package__) / "draw.js").read_text(encoding="utf-8")
# The page's policy lets no other script run, but for the modules that this one unpacks.
GLUE_DIGEST = base64.b64encode(hashlib.sha256(GLUE.encode()).digest()).decode()


def packed(document: object) -> str:
    """As JSON, deflated, in base64. No text in it can then be taken for HTML."""
    text = to_json(document, inf_nan_mode="null", fallback=lambda array: array.tolist())
    return base64.b64encode(zlib.compress(text, 2)).decode()


@cache
def packed_echarts() -> str | None:
    """Its modules by name, each after those that it imports. None without NiceGUI."""
    if not (nicegui := find_spec("nicegui")):  # Found and not imported, which takes a second.
        return None
    folder = Path(str(nicegui.origin)).parent / "elements" / "echart" / "dist"

    def modules(name: str) -> dict[str, str]:
        source = (folder / name).read_text(encoding="utf-8").partition("//# sourceMappingURL")[0]
        needed = map(modules, re.findall(r'from"(\./[^"]+)"', source))
        return {key: text for each in needed for key, text in each.items()} | {name: source}

    return packed(modules("./index.js"))
