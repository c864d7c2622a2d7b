"""Builds, previews and checks the site. `hooks.py` is where MkDocs comes in."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NODE_MODULES = ROOT / "tools" / "node_modules"
WHEELS = NODE_MODULES / ".wheels"
