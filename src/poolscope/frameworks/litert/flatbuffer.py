"""The tables of a FlatBuffer, read from a file where it lies.

The `flatbuffers` package would not serve. It needs the whole file in memory, weights and all, since a browser cannot
map one; it imports NumPy, which a trace never waits for; and it leaves every check of an offset to its caller.
"""

import os
import struct
from functools import lru_cache
from typing import Any, BinaryIO

from poolscope.limits import MAX_MODEL_FIELDS
from poolscope.reading.protobuf import Damaged

_LONGEST_TEXT = 200
_PAGE, _PAGES_KEPT = 8192, 128


class File:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.size = file, file.seek(0, os.SEEK_END)
        # Many offsets may point at one table, so that a small file stands for a vast one.
        self._budget = min(MAX_MODEL_FIELDS, 4 * self.size)
        # The offsets leap to and fro, and in a browser each read is slow.
        self._page = lru_cache(_PAGES_KEPT)(self._read_page)

    def check(self, start: int, length: int) -> None:
        if not 0 <= start <= self.size - length:
            raise Damaged

    def read(self, start: int, length: int) -> bytes:
        self.check(start, length)
        self._budget -= 1 + length // 4
        if self._budget < 0:
            raise Damaged
        first, skipped = divmod(start, _PAGE)
        pages = b"".join(map(self._page, range(first, (start + length - 1) // _PAGE + 1)))
        return pages[skipped : skipped + length]

    def _read_page(self, number: int) -> bytes:
        self._file.seek(number * _PAGE)
        return self._file.read(_PAGE)

    def numbers(self, start: int, code: str, count: int = 1) -> tuple[Any, ...]:
        return struct.unpack(f"<{count}{code}", self.read(start, count * struct.calcsize(code)))

    def follow(self, place: int) -> int:
        """Where the offset at this place points."""
        return place + int(self.numbers(place, "I")[0])


class Table:
    """`fields` names its first fields, in the schema's order. A table that is left out has them all at the default."""

    def __init__(self, file: File, start: int | None, fields: str) -> None:
        self.file, self._places = file, {}
        if start is not None:
            vtable = start - file.numbers(start, "i")[0]
            (length,), names = file.numbers(vtable, "H"), fields.split()
            if length < 4:
                raise Damaged
            offsets = file.numbers(vtable + 4, "H", min(length // 2 - 2, len(names)))
            self._places = {name: start + offset for name, offset in zip(names, offsets, strict=False) if offset}

    def number(self, name: str, code: str, default: float = 0) -> Any:
        return self.file.numbers(self._places[name], code)[0] if name in self._places else default

    def table(self, name: str, fields: str) -> "Table":
        return Table(self.file, self.file.follow(self._places[name]) if name in self._places else None, fields)

    def vector(self, name: str, width: int = 1) -> tuple[int, int]:
        """Where its entries start, and how many there are. None is read."""
        if name not in self._places:
            return 0, 0
        start = self.file.follow(self._places[name])
        (count,) = self.file.numbers(start, "I")
        self.file.check(start + 4, count * width)
        return start + 4, count

    def numbers(self, name: str, code: str, most: int = MAX_MODEL_FIELDS) -> tuple[Any, ...]:
        """The first of a vector's entries."""
        start, count = self.vector(name, struct.calcsize(code))
        return self.file.numbers(start, code, min(count, most))

    def text(self, name: str) -> str:
        start, count = self.vector(name)
        return self.file.read(start, min(count, _LONGEST_TEXT)).decode(errors="replace")

    def tables(self, name: str, fields: str) -> list["Table"]:
        start, _ = self.vector(name, 4)
        return [Table(self.file, start + 4 * i + offset, fields) for i, offset in enumerate(self.numbers(name, "I"))]
