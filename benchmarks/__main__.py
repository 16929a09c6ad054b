"""Run nidor and its peers on the same work, and write the tables of docs/performance.md."""

import os
import platform
import re
import sys
from datetime import date
from importlib import import_module
from pathlib import Path

from benchmarks.harness import markdown, option_parser, options_from

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
# Each has a section on the page, whose table lies between <!-- NAME --> and <!-- end -->.
BENCHMARKS = (
    "device",
    "unit",
    "library",
    "field_log",
    "radio",
    "accuracy",
    "road",
    "ablation",
    "training",
    "labels",
    "robustness",
    "calibration",
    "scenarios",
    "som",
    "survey",
    "faults",
    "pmf",
    "scale",
    "stream",
    "commands",
    "studio",
)


def _fill(name: str, content: str) -> None:
    page = PAGE.read_text(encoding="utf-8")
    between = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    PAGE.write_text(between.sub(lambda m: f"{m[1]}{content}\n{m[2]}", page), encoding="utf-8")


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}")
    parser.add_argument("--write", action="store_true", help=f"put the tables in {PAGE.name}")
    arguments = parser.parse_args()
    if strange := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(strange)}")
    for name in arguments.names or BENCHMARKS:
        print(f"\n{name}\n", file=sys.stderr, flush=True)
        table = markdown(import_module(f"benchmarks.{name}").measure(options_from(arguments)))
        print(table, flush=True)
        if arguments.write:
            _fill(name, table)
    if arguments.write:
        machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
        _fill(
            "machine", f"Measured on {date.today()}: {machine}, Python {platform.python_version()}."
        )


if __name__ == "__main__":
    main()
