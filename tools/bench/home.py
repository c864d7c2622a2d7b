"""Compare the start of the home page with that of earlier revisions, by turns in one run.

python -m tools.bench.home HEAD~20 HEAD~200
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tools.bench.reader import PAGES, call, first_visit
from tools.bench.tables import print_setting, print_table
from tools.site import NODE_MODULES, ROOT
from tools.site.browser import chromium, serve

BUILD = """
import pathlib, sys
from tools.site import preview, vendor
preview.build_pages(["index"], site := pathlib.Path(sys.argv[1]))
vendor.precompile(site)
"""
COUNT = """
import sys, poolscope.scenes
poolscope.scenes.open_link("")
print(sum(name.startswith("poolscope") for name in sys.modules))
"""


def checkout(revision, folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    (folder / "tools" / "node_modules").symlink_to(NODE_MODULES)
    return folder


def run_in(tree, code, *args):
    """With that tree's own package and tools."""
    env = os.environ | {"PYTHONPATH": str(tree / "src")}
    return subprocess.check_output([sys.executable, "-c", code, *args], cwd=tree, env=env, text=True)


def visit(browser, site, folder):
    """The wall-clock and the CPU time to the first answered change, and the bytes of the package that were fetched."""
    session = browser.new_browser_cdp_session()

    def cpu_times():
        return {it["id"]: it["cpuTime"] for it in session.send("SystemInfo.getProcessInfo")["processInfo"]}

    before = cpu_times()
    with first_visit(browser, site) as page:
        waited = call(page, "firstChange", *PAGES["Home page"][1:])
        worked = 1000 * sum(time - before.get(process, 0) for process, time in cpu_times().items())
        script = "performance.getEntriesByType('resource').map((it) => it.name)"
        fetched = [address for worker in page.workers for address in worker.evaluate(script)]
    archives = [folder / it.removeprefix(site) for it in fetched if it.startswith(f"{site}assets/poolscope")]
    return waited, worked, sum(it.stat().st_size for it in archives)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("revisions", nargs="+", help="those to compare the working tree with")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser, ExitStack() as servers:
        print_setting(f"Chromium {browser.version}")
        trees = {it: checkout(it, Path(scratch, f"tree{i}")) for i, it in enumerate(options.revisions)}
        trees["The working tree"] = ROOT
        sites = []
        for i, tree in enumerate(trees.values()):
            run_in(tree, BUILD, folder := Path(scratch, f"site{i}"))
            sites.append((servers.enter_context(serve(folder)), folder))
        rounds = [[visit(browser, *site) for site in sites] for _ in range(options.rounds)]
        rows = []
        for (name, tree), visits in zip(trees.items(), zip(*rounds, strict=True), strict=True):
            waited, worked, sizes = zip(*visits, strict=True)
            times = (f"{median(it):.0f} ({min(it):.0f} to {max(it):.0f})" for it in (waited, worked))
            rows.append([name, *times, max(sizes) // 1000, int(run_in(tree, COUNT))])
    header = ["Revision", "Wall clock (ms)", "Chromium's CPU (ms)", "Package fetched (kB)", "Its modules loaded"]
    print_table("From opening the home page to the first answered change: the median and the range", header, rows)


if __name__ == "__main__":
    main()
