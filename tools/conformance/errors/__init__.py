"""Makes mistakes in the real frameworks, and keeps the whole tracebacks.

A framework's table has a `setup`, and a list of mistakes. Each has the `programs` that make it, the `cause` that was
planted (none if it is no shape error), and maybe a pattern that the answer `says`. `never` is a pattern for other
frameworks' words. `unrelated` is one for other errors that a mode makes, which are left out.
`variants` are what VARIANT stands for in the setup, in turn, and `modes` wrap each program.
A framework that `aborts` raises nothing, so its driver runs each program and gives the log.
"""

import io
import linecache
import re
import tomllib
import traceback
import warnings
from contextlib import redirect_stdout
from importlib.metadata import packages_distributions, version
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import poolscope as ps
from poolscope.debug.messages import from_messages
from poolscope.loading.messages import is_shape_error, read_error
from tools.conformance import frameworks

TABLES = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).parent.glob("*.toml"))}
IN_IPYTHON = 20
"""One in this many is also kept as IPython prints it, in colour."""
_FOLDERS = re.compile(r"[~/][\w./+-]*/(?=site-packages/)|[~/][\w./+-]*/(?=python3\.\d+/)|/tmp/(?=__autograph)")
_RANDOM = re.compile(r"(?<=__autograph_generated_file)\w+|(?<= at 0x)[0-9a-f]+")


def checked_against(name):
    if TABLES[name].get("aborts"):
        return frameworks.load(name).CHECKED_AGAINST
    installed = packages_distributions()
    return ", ".join(f"{package} {version(installed[package][0])}" for package in TABLES[name]["packages"])


def cases(name):
    """The tracebacks of all variants. Each has a process of its own, since TensorFlow is set up only once."""
    if TABLES[name].get("aborts"):
        logs = {it: frameworks.load(name).last_words(TABLES[name]["setup"] + it) for it in mistakes(name)}
        return [{"program": program, "traceback": _anywhere(log)} for program, log in logs.items()]
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = pool.starmap(_printed, [(name, variant) for variant in TABLES[name].get("variants", [""])], 1)
    return [{"program": program, "traceback": text} for program, text in dict.fromkeys(chain(*runs))]


def provoke(name, variant=""):
    """Each program with its exception, in each mode in which it fails."""
    table = TABLES[name]
    unrelated = table.get("unrelated", "(?!)")
    setup = table["setup"].replace("VARIANT", variant)
    for program in mistakes(name):
        errors = (_raised(setup + mode.format(program)) for mode in table.get("modes", ["{}"]))
        yield from ((program, error) for error in errors if error and not re.search(unrelated, str(error)))


def mistakes(name):
    """The mistake that each program makes."""
    return {program: mistake for mistake in TABLES[name]["mistake"] for program in mistake["programs"]}


def fault(name, program, error):
    """What poolscope gets wrong about the exception or the traceback of this program, if anything."""
    # `diagnose` would trace the model in an exception's frames, and only its message is tested here.
    is_live = isinstance(error, Exception) and (matches := read_error(error))
    mistake, found = mistakes(name)[program], from_messages(matches) if is_live else ps.diagnose(error)
    cause, answer = mistake.get("cause"), str(found)
    if (cause not in found.causes if cause else found.causes) or len(found.findings) > 1:
        return f"wanted {cause}: {answer}"
    if is_shape_error(error) != (cause not in (None, "dtype")):
        return f"is_shape_error is wrong: {answer}"
    if not re.search(mistake.get("says", ""), answer) or (cause and re.search(TABLES[name]["never"], answer)):
        return f"wrong words: {answer}"
    return None


def _printed(name, variant):
    return [
        (program, _anywhere(printer(error)))
        for number, (program, error) in enumerate(provoke(name, variant))
        for printer in ([_in_terminal] if number % IN_IPYTHON else [_in_terminal, _in_ipython])
    ]


def _raised(source):
    linecache.cache["model.py"] = (len(source), None, (source + "\n").splitlines(keepends=True), "model.py")
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            exec(compile(source, "model.py", "exec"), {"__name__": "model"})
    except Exception as error:
        return error.with_traceback(error.__traceback__.tb_next)
    return None


def _in_terminal(error):
    return "".join(traceback.format_exception(error))


def _in_ipython(error):
    from IPython.core.ultratb import FormattedTB

    printer = FormattedTB(mode="Context", theme_name="neutral")
    return printer.stb2text(printer.structured_traceback(type(error), error, error.__traceback__))


def _anywhere(text):
    """The text without what belongs to this machine or this run."""
    return _RANDOM.sub("", _FOLDERS.sub("", text)).replace(f"{Path(__file__).parents[3]}/", "")
