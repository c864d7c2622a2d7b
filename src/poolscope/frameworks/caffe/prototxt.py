"""Protobuf's text format, read strictly and with its lines: a mistake in it is often the very fault that is sought."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, TypeVar

from poolscope.errors import SpecError, listing, quote, suggestion
from poolscope.frameworks.caffe import FRAMEWORK
from poolscope.models.forward import SourceLine
from poolscope.models.tensors import UnknownShape
from poolscope.reading.syntax import Source
from poolscope.reading.tokens import refuse_deep

T = TypeVar("T")

_TOKEN = re.compile(
    r"""(?:\s++|\#.*+)*+
        (?:(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|(?P<word>[-+.\w]++)|(?P<mark>.|\Z))""",
    re.VERBOSE,
)
_CLOSERS = {"{": "}", "<": ">"}
_NET_FIELD = (
    r"""(?:name|input)\s*+:\s*+["'\[]|input_dim\s*+:|(?:force_backward|debug_info)\s*+:"""
    r"|(?:layers?|input_shape|state|pooling_param)\s*+:?\s*+[{<]"
)
_FIRST = re.compile(rf"""(?m)^[ \t]*+(?:{_NET_FIELD})|{FRAMEWORK.marks}|\binput\s*+:\s*+"|\bname\s*+:\s*+"[^"\n]*+" """)
_NEXT = re.compile(rf"(?:\s++|#.*+)*+(?=\b(?:{_NET_FIELD}))")
_STRAY = re.compile(
    r"""(?m)^[ \t]*+(?:(?:bottom|top)\s*+:\s*+["']|\w+_param\s*+:?\s*+\{|(?:kernel|stride|pad|num_output)\w*+: \d++$)"""
)
"""A line of a layer, as against one of prose, of a log or of a solver."""
_COMMENT = re.compile(r"#.*+")
_FLAGS = {**dict.fromkeys(("true", "True", "t", "1"), True), **dict.fromkeys(("false", "False", "f", "0"), False)}
_LONGEST_QUOTE = 200


class Scalar(NamedTuple):
    text: str
    is_quoted: bool


@dataclass
class Message:
    """The fields between two braces. Each getter refuses what protobuf would."""

    name: str = ""
    line: SourceLine | None = None
    fields: "dict[str, list[Scalar | Message]]" = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def blocks(self, name: str) -> "list[Message]":
        values = self.fields.get(name, [])
        if wrong := [it for it in values if isinstance(it, Scalar)]:
            raise SpecError(f"{name} is {quote(wrong[0].text)}, and not a block.", f"Write {name} {{ ... }}.")
        return [it for it in values if isinstance(it, Message)]

    def block(self, name: str) -> "Message":
        return self._only(name, self.blocks(name), Message(name))

    def strings(self, name: str) -> list[str]:
        return self._texts(name, r"(?s).*", "text in quotes", is_quoted=True)

    def string(self, name: str) -> str:
        return self._only(name, self.strings(name), "")

    def integers(self, name: str, *, signed: bool = False) -> list[int]:
        digits = r"(?:0[xX][\da-fA-F]{1,15}|0[0-7]{0,18}|[1-9][0-9]{0,17})"
        texts = self._texts(name, "-?" * signed + digits, "a whole number" + ", 0 or more" * (not signed))
        return [int(text, 8 if re.match(r"-?0\d", text) else 0) for text in texts]

    def integer(self, name: str, default: int = 0, *, signed: bool = False) -> int:
        return self._only(name, self.integers(name, signed=signed), default)

    def numbers(self, name: str) -> list[float]:
        texts = self._texts(name, r"(?ai)-?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?f?|inf|nan)", "a number")
        return [float(re.sub(r"(?<=[\d.])[fF]", "", text)) for text in texts]

    def number(self, name: str, default: float) -> float:
        return self._only(name, self.numbers(name), default)

    def flag(self, name: str, *, default: bool = False) -> bool:
        return _FLAGS[self._only(name, self._texts(name, "|".join(_FLAGS), "true or false"), str(default))]

    def word(self, name: str) -> str:
        return self._only(name, self._texts(name, r"\w+", "a word without quotes"), "")

    def member(self, name: str, members: Sequence[str], default: str) -> str:
        """One of an enumeration, by its name or its number."""
        word = self.word(name) or default
        if (found := {str(number): it for number, it in enumerate(members)}.get(word, word)) not in members:
            raise SpecError(f"{name} is {quote(word)}, but must be {listing(members)}.", suggestion(word, members))
        return found

    def refuse_others(self, known: Sequence[str]) -> None:
        if other := next((name for name in self.fields if name not in known), None):
            problem = f"BVLC's Caffe has no field {quote(other)} in {self.name}. A fork may, and it may change a shape."
            raise UnknownShape(problem, f"If it does not, leave it out. {suggestion(other, known)}")

    def _texts(self, name: str, pattern: str, what: str, *, is_quoted: bool = False) -> list[str]:
        texts = []
        for it in self.fields.get(name, []):
            if isinstance(it, Message) or it.is_quoted != is_quoted or not re.fullmatch(pattern, it.text):
                given = "a block" if isinstance(it, Message) else quote(it.text) + " in quotes" * it.is_quoted
                raise SpecError(f"The field {name} is {given}.", f"Give it {what}.")
            texts.append(it.text)
        return texts

    def _only(self, name: str, values: Sequence[T], default: T) -> T:
        if len(values) > 1:
            raise SpecError(f"The field {quote(name)} is given twice.", "Give it once.")
        return values[0] if values else default


class Prototxt:
    """The one net in a text, which may have prose or a log before it and after it."""

    _place: int

    def __init__(self, source: Source) -> None:
        self._text, self._numbers = source.text, [number for number, _ in source.lines]
        self._starts = [found.end() for found in re.finditer("\n", self._text)]
        self.net = Message("the net")
        start = first.start() if (first := _FIRST.search(self._text)) else 0
        self._place = start
        while found := _NEXT.match(self._text, self._place):
            self._place = found.end()
            self._field(self.net, self._next(), 1)
        before, after = (_COMMENT.sub(lambda it: " " * len(it[0]), part) for part in self._around(start))
        if stray := _STRAY.search(before):
            self._refuse(stray.start(), "is outside any layer", "Paste whole layers.")
        if re.search(FRAMEWORK.marks, after) or _STRAY.search(after) or after.lstrip().startswith("}"):
            fix = "Look for a } too many before it, or take it out. A comment starts with #."
            self._refuse(self._place + len(after) - len(after.lstrip()), "is no part of a net", fix)
        self.has_prose = bool(re.search(r"\w", before + after))

    def _around(self, start: int) -> tuple[str, str]:
        return self._text[:start], self._text[self._place :]

    def _next(self) -> re.Match[str]:
        token = _TOKEN.match(self._text, self._place)
        assert token
        self._place = token.end()
        return token

    def _takes(self, marks: str) -> bool:
        place = self._place
        if not (is_taken := (self._next()["mark"] or " ") in marks):
            self._place = place
        return is_taken

    def _field(self, message: Message, name: re.Match[str], depth: int) -> None:
        if not (name["word"] or "").isidentifier():
            self._unexpected(name, message)
        if depth > 1 and name["word"] == message.name:
            self._refuse(_start(name), f"starts inside the {message.name} before it", "Close that one with a }.")
        has_colon = self._takes(":")
        values = message.fields.setdefault(name["word"], [])
        for token in self._entries() if has_colon and self._takes("[") else [self._next()]:
            if token["mark"] in _CLOSERS:
                values.append(self._message(name, _CLOSERS[token["mark"]], depth + 1))
            elif has_colon and token["mark"] is None:
                values.append(Scalar(token["word"], False) if token["word"] else Scalar(token["string"][1:-1], True))
            else:
                self._unexpected(name if token["mark"] != "" else token, message)
        self._takes(",;")

    def _entries(self) -> Iterator[re.Match[str]]:
        while not self._takes("]"):
            yield self._next()
            self._takes(",")

    def _message(self, name: re.Match[str], closer: str, depth: int) -> Message:
        refuse_deep(depth)
        message = Message(name["word"], SourceLine(self._line(_start(name))))
        while (token := self._next())["mark"] != closer:
            self._field(message, token, depth)
        if depth == 2 and message.line:
            words = _COMMENT.sub("", self._text[_start(name) : self._place]).split()
            message.line = message.line._replace(text=" ".join(words)[:_LONGEST_QUOTE])
        return message

    def _unexpected(self, token: re.Match[str], message: Message) -> NoReturn:
        if token["mark"] == "":
            where = f" that starts at {message.line.place}" if message.line else ""
            raise SpecError(f"The text ends inside {quote(message.name)}{where}.", "Paste all of it, to the last }.")
        self._refuse(_start(token), "holds something other than fields", 'Write each like kernel_size: 3 or top: "y".')

    def _line(self, place: int) -> int:
        return self._numbers[min(bisect(self._starts, place), len(self._numbers) - 1)]

    def _refuse(self, place: int, what: str, fix: str) -> NoReturn:
        line = self._text[self._text.rfind("\n", 0, place) + 1 :].partition("\n")[0].strip()
        raise SpecError(f"Line {self._line(place)} of the prototxt {what}: {quote(line)}.", fix)


def _start(token: re.Match[str]) -> int:
    return token.start(token.lastgroup or 0)
