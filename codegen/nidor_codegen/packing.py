"""The firmware's modules as one file, which nidor_fw/packed.py imports from on the board."""

from nidor_codegen.emit.mpy import BYTECODE, compile_source
from nidor_codegen.firmware import PACKAGE, board_text
from nidor_codegen.layout import FIRMWARE


def packed(files: dict[str, bytes]) -> dict[str, bytes]:
    """`files`, with two files in place of the compiled package. Source is left as it is."""
    if f"{PACKAGE}/__init__.mpy" not in files:
        return files
    offsets, modules, others = {}, b"\n", {}
    for path, content in sorted(files.items()):
        if not path.startswith(f"{PACKAGE}/"):
            others[path] = content
            continue
        name = path.removeprefix(PACKAGE)
        offsets[name] = len(modules)
        offsets[name.rpartition("/")[0] or "/"] = 0
        modules += content
    start = sum(len(f"{name}={0:7}\n") for name in offsets)
    index = "".join(f"{name}={offset and start + offset:7}\n" for name, offset in offsets.items())
    reader = f"{PACKAGE}/packed.py"
    return others | {
        f"{PACKAGE}.mpy": compile_source(board_text(reader), reader, BYTECODE),
        FIRMWARE: index.encode() + modules,
    }
