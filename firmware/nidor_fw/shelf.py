"""Tables that stay in flash, at the end of the model's own file, until one is asked for.

The build copies this into the `nidor_model` of a unit that is short of heap.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Shelf:
    """It has room for one table, so each must be done with before the next is fetched."""

    def __init__(self, path: str, words: int) -> None:
        self.file = open(path, "rb")  # noqa: SIM115  # Opening takes tens of milliseconds.
        self.words = array("H", bytes(2 * words))
        self.place: range | None = None

    def fetch(self, place: range) -> "array[int]":
        """`place` is the table's bytes, counted from the file's end."""
        if place is not self.place:
            self.place = None
            self.file.seek(place.start, 2)
            self.file.readinto(self.words, len(place))  # type: ignore[call-arg]
            self.place = place
        return self.words


class Shelved:
    """Stands for a tuple, in which places on a shelf stand for tables."""

    def __init__(self, shelf: Shelf, items: "tuple[Any, ...]") -> None:
        self.shelf = shelf
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> "Any":
        item = self.items[index]
        return self.shelf.fetch(item) if type(item) is range else item
