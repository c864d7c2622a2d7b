"""A state as the fragment of an address. Stored links must open for ever, so a format never changes.

Format 1 is "v1." and then the state as JSON, compressed by zlib with a preset dictionary, in URL-safe base64.
zlib's checksum shows damage.
"""

import base64
import json
import os
import zlib
from typing import Any

from poolscope.drawing.scene import State
from poolscope.errors import SpecError, quote
from poolscope.limits import MAX_INTEGER, MAX_LINK, MAX_LINK_DEPTH

VERSION = 1
LOCAL_EXPLORER = "http://127.0.0.1:8000/explorer/"
"""Where `make serve` puts the explorer page."""

# What most links have in common, so that a link need not spell it out. It is part of format 1.
_DICTIONARY = (
    b'"openvino.AvgPool@14""pads_begin""pads_end""tosa.MAX_POOL2D@1.0""keras.MaxPooling2D@3""pool_size""data_format"'
    b'"onnx.AveragePool@22""kernel_shape""auto_pad""tf.nn.max_pool@2.x""SAME""VALID""textbook.avg_pool@1""controls"'
    b'"cann.MaxPool3D@corrected","args":{"ksize":[1,3,3,3,1],"strides":[1,2,2,2,1],"padding":"CALCULATED","pads":['
    b'{"kind":"pool","op":"torch.max_pool2d@2","args":{"kernel_size":2,"stride":2,"padding":1,"ceil_mode":true},'
    b'"shape":[1,1,5,5],"dtype":"float32","seed":0,"sample":"mixed","cells":{},"apart":[],"at":{},"show":"values",'
    b'"channels":false}'
)
_COPY_AGAIN = "Ask for it again, and copy the whole of it."


def is_static() -> bool:
    """Whether the site is being built, so that displays must be plain HTML."""
    return os.environ.get("POOLSCOPE_STATIC") == "1"


def has_site() -> bool:
    """Whether `base` is known to be served, and is not only where `make serve` would put it."""
    return is_static() or "POOLSCOPE_EXPLORER" in os.environ


def base() -> str:
    """The address of the page that opens links."""
    return "site:explorer/" if is_static() else os.environ.get("POOLSCOPE_EXPLORER", LOCAL_EXPLORER)


def write(state: State) -> str:
    """The fragment for a state, or nothing if it is too large for a link."""
    packed = json.dumps({key: value for key, value in state.items() if key != "v"}, separators=(",", ":")).encode()
    if len(packed) > MAX_LINK:
        return ""
    packer = zlib.compressobj(9, zdict=_DICTIONARY)
    digits = base64.urlsafe_b64encode(packer.compress(packed) + packer.flush()).decode()
    fragment = f"v{VERSION}.{digits.rstrip('=')}"
    return fragment if len(fragment) <= MAX_LINK else ""


def read(link: object) -> State:
    """The state in a link, or in its fragment alone."""
    if not isinstance(link, str):
        raise SpecError(f"A link is text, not {quote(link)}.", "Pass the address that the Link button copies.")
    if len(link) > 2 * MAX_LINK:
        raise _too_large()
    # Mail and chat wrap long lines, and put punctuation around an address.
    version, _, digits = "".join(link.rpartition("#")[2].split()).strip("<>()\"'.,").partition(".")
    if version != f"v{VERSION}":
        if version[:1] == "v" and version[1:].isdecimal() and digits:
            problem = f"This link has format {quote(version)}, which is newer than this poolscope."
            raise SpecError(problem, "Upgrade it.")
        raise SpecError(f"{quote(link)} is not a link to an explorer.", _COPY_AGAIN)
    try:
        state = json.loads(_unpack(digits))
    except SpecError:
        raise
    except (ValueError, zlib.error, RecursionError):
        raise SpecError("This link is damaged or cut short.", _COPY_AGAIN) from None
    if not isinstance(state, dict):
        raise SpecError("This link holds no picture.", _COPY_AGAIN)
    _refuse_absurd(state, MAX_LINK_DEPTH)
    return state | {"v": VERSION}


def _unpack(digits: str) -> bytes:
    unpacker = zlib.decompressobj(zdict=_DICTIONARY)
    data = unpacker.decompress(base64.urlsafe_b64decode(digits + "==="), MAX_LINK + 1)
    if len(data) > MAX_LINK:
        raise _too_large()
    if not unpacker.eof:
        raise zlib.error
    return data


def _too_large() -> SpecError:
    return SpecError(f"This link is past poolscope's limit of {MAX_LINK:,} characters.", "Share a notebook instead.")


def _refuse_absurd(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise SpecError(f"This link nests deeper than poolscope's limit of {MAX_LINK_DEPTH}.", _COPY_AGAIN)
        for entry in value.values() if isinstance(value, dict) else value:
            _refuse_absurd(entry, depth - 1)
    elif isinstance(value, int | float) and not abs(value) <= MAX_INTEGER:
        raise SpecError(f"This link holds {quote(value)}, past poolscope's limit of {MAX_INTEGER:,}.", _COPY_AGAIN)
