"""Open the lines that each erratum links to, and check that its printed words stand there. It needs a network.

python -m tools.site.citations onnx tosa
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from urllib.request import urlopen

from poolscope.frameworks.errata import Document, Erratum
from poolscope.frameworks.registry import FRAMEWORKS


@cache
def download(document: Document) -> str:
    address = f"https://raw.githubusercontent.com/{document.repository}/{document.commit}/{document.path}"
    with urlopen(address, timeout=60) as response:
        return response.read().decode()


def problems(errata: Iterable[Erratum], read: Callable[[Document], str] = download) -> Iterator[str]:
    for erratum in errata:
        document, first, last = erratum.passage
        try:
            lines = read(document).split("\n")
        except OSError as error:
            yield f"{erratum.anchor}: cannot open {erratum.passage.url}: {error}"
            continue
        text = _plain(" ".join(lines[first - 1 : last]))
        if last > len(lines) or not text:
            yield f"{erratum.anchor}: there is no text at {erratum.passage.url}"
        elif not all(_plain(words) in text for words in erratum.printed.split(" ... ")):
            yield f"{erratum.anchor}: {erratum.printed!r} is not at {erratum.passage.url}"


def _plain(text: str) -> str:
    """As it reads on a page: with no line breaks, and no marks for code."""
    return " ".join(text.replace(":attr:", "").replace("`", "").split())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("frameworks", nargs="*", help="all of them, if none is named")
    names = parser.parse_args().frameworks or list(FRAMEWORKS)
    if unknown := set(names) - set(FRAMEWORKS):
        parser.error(f"there is no framework {', '.join(unknown)}; choose from {', '.join(FRAMEWORKS)}")
    found = [f"{name} {problem}" for name in names for problem in problems(FRAMEWORKS[name].errata)]
    print(*found, f"{len(found)} of {sum(len(FRAMEWORKS[name].errata) for name in names)} errata failed.", sep="\n")
    sys.exit(bool(found))
