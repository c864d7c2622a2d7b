"""Runs inside Pyodide, for the site's worker: answers its requests, and fetches the package's parts when wanted."""

import json
import sys
from contextlib import suppress
from importlib.machinery import SourcelessFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from zipimport import zipimporter

ROOT = "/poolscope.zip/"


class Parts:
    """Finds the modules in the archives that precompile.py makes. To ask whether there is one fetches nothing."""

    def __init__(self, address):
        self.address, self.at_hand = address, [zipimporter(ROOT)]
        self.homes = json.loads(self.at_hand[0].get_data("homes.json"))

    def find_spec(self, name, path, target=None):
        stem = name.replace(".", "/")
        for file, folders in ((f"{stem}/__init__.pyc", []), (f"{stem}.pyc", None)):
            if file in self.homes:
                loader = Loader(name, ROOT + file, self)
                return spec_from_file_location(name, loader.path, loader=loader, submodule_search_locations=folders)
        return None

    def read(self, file):
        if file not in self.homes:
            raise FileNotFoundError(file)
        for archive in self.at_hand:
            with suppress(OSError):
                return archive.get_data(file)
        self.at_hand.append(self.download(f"poolscope-{self.homes[file]}.zip"))
        return self.at_hand[-1].get_data(file)

    def download(self, name):
        from js import XMLHttpRequest

        # An import cannot wait for a promise, and a worker may block.
        request = XMLHttpRequest.new()
        request.open("GET", self.address + name, False)
        request.responseType = "arraybuffer"
        request.send()
        if request.status != 200:
            raise ImportError(f"{name} gave {request.status}")
        Path("/", name).write_bytes(request.response.to_bytes())
        return zipimporter(f"/{name}")


class Loader(SourcelessFileLoader):
    def __init__(self, name, path, parts):
        super().__init__(name, path)
        self.parts = parts

    def get_data(self, path):
        return self.parts.read(path.removeprefix(ROOT))


def start(chosen, address):
    """The function that answers. `chosen` is the folder of the reader's file, which comes as {"@file": name}."""
    with suppress(OSError):  # A preview has the package in one archive.
        sys.meta_path.insert(0, Parts(address))
    # Not before now, since the package asks at once which modules each framework has.
    from poolscope import scenes

    folder = Path(chosen)

    def call(name, arguments):
        args = json.loads(arguments, object_hook=lambda it: folder / it["@file"] if "@file" in it else it)
        given = {"given": {"debug": folder}} if name == "respond" else {}
        return json.dumps(getattr(scenes, name)(*args, **given))

    return call
