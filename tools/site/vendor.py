"""What the site serves beside its pages: the view, the package, and Python, formulas and fonts from npm."""

import io
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

from tools.site import NODE_MODULES, ROOT

PACKAGE = ROOT / "src" / "poolscope"

# Folder under assets/vendor/: (npm package's folder, the files to take). docs/reference/credits.md credits each.
_FROM_NPM = {
    "pyodide": (
        "pyodide",
        ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"],
    ),
    "katex": ("katex", ["dist/katex.min.css", "LICENSE"]),
    "katex/fonts": ("katex", ["dist/fonts/*.woff2"]),
    "sans": ("@fontsource-variable/ibm-plex-sans", ["files/*-latin-wght-*.woff2", "LICENSE"]),
    "serif": ("@fontsource-variable/source-serif-4", ["files/*-latin-wght-normal.woff2", "LICENSE"]),
    "mono": ("@fontsource/ibm-plex-mono", ["files/*-latin-[46]00-normal.woff2", "LICENSE"]),
}


def files(config) -> Iterator[File]:
    if not NODE_MODULES.is_dir():
        raise PluginError("The site's npm packages are missing: run `make setup`.")
    for folder, (package, patterns) in _FROM_NPM.items():
        for path in (path for pattern in patterns for path in (NODE_MODULES / package).glob(pattern)):
            yield File.generated(config, f"assets/vendor/{folder}/{path.name}", abs_src_path=str(path))
    for path in (PACKAGE / "widgets" / "static").glob("*.*"):
        yield File.generated(config, f"assets/view/{path.name}", abs_src_path=str(path))
    yield File.generated(config, "assets/poolscope.zip", content=_package_zip())


def _package_zip() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(PACKAGE.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                archive.write(path, path.relative_to(PACKAGE.parent))
        archive.write(Path(__file__).with_name("bridge.py"), "bridge.py")
    return buffer.getvalue()


def precompile(site: Path) -> None:
    """Swap source for bytecode in the site's archives, and set apart what most pages never load."""
    subprocess.run(["node", Path(__file__).with_name("precompile.js"), site / "assets"], check=True)
