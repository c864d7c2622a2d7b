"""The interpreter against Python itself, and what it makes of code that it cannot follow."""

import ast
from textwrap import dedent

import pytest

from poolscope.reading.python.interpreter import File, Interpreter
from poolscope.reading.python.values import Unknown


def file(text, **about):
    return File(ast.parse(dedent(text)), dedent(text).splitlines(), **about)


def result(text, **modules):
    """What the text leaves in `r`."""
    run = Interpreter(file(text), lambda name: modules.get(name.replace(".", "_")))
    run.run()
    run.renew()
    return run.attempt(lambda: run.data(run.evaluate(ast.Name("r", lineno=1), run.scope)))


PROGRAMS = [
    "import copy\nclass A: pass\na = A(); a.n, a.m = 1, []; b = copy.copy(a); b.n = 2; b.m += [3]; r = a.n, a.m",
    "from collections import *\nP = namedtuple('P', 'a b')\nP.__new__.__defaults__ = P._fields\nr = list(P(1))",
    "import re; r = re.split('([0-9].*)', 'se0.25')",
    "def f(a, b=2): return dict(locals())\nn = [3, 1, 2]; n.sort(reverse=True); r = f(1), globals()['n']",
    "from dataclasses import *\n@dataclass\nclass A:\n  a: int\n  b: int = 2\nr = asdict(replace(A(1), b=3))",
    "a, *b, c = range(5); r = a, b, c, 7 // 2, -7 % 3, 2 ** 5, 7 / 2, 1 << 3, not a, 1 < 2 < 2, a or 4, c and 5",
    "r = [(i, j) for i in range(3) for j in 'ab' if i != 1], {k: v for k, v in zip('ab', (1, 2))}, {1, 2} | {3}",
    "r = f'{3:03d}-{\"a\"!r}' + '%s_%d' % ('x', 2) + '{}.{n}'.format(1, n=2) + '-'.join(map(str, [1, 2]))",
    "a = [1, 2]; b = a; a += [3]; a[0] = 9; a[1:2] = [7, 7]; del a[-1]; a.insert(0, a.pop()); r = b, b[::-1], b * 2",
    "d = dict(a=1); d.update({'b': 2}, c=3); r = d.get('z', 0), d.pop('a'), list(d.items()), 'b' in d, {**d, 'e': 1}",
    "r = sum([1, 2], 3), max(1, 5), min([3, 2], key=lambda n: -n), sorted('ba'), round(2.5), abs(-1), any([0, 1])",
    "import math; from functools import reduce, partial; r = math.ceil(7 / 2), reduce(partial(max), [1, 4, 2])",
    "r = isinstance(1, (int, str)), isinstance([], tuple), type(2) == int, type('') is str, hasattr(3, '__len__')",
    "from collections.abc import Iterable; r = isinstance((1,), Iterable), isinstance(3, Iterable), (n := 2) + n",
    "def f(a, b=2, *c, d, e=5, **g): return a, b, c, d, e, g\nr = f(1, d=4), f(*[1, 2, 3], **{'d': 0}, **{'z': 1})",
    "def f():\n  n = 0\n  def g():\n    nonlocal n\n    n += 1\n    return n\n  return g\nh = f(); h(); r = h()",
    "n = 1\ndef f():\n  global n\n  n = 5\nf(); r = n",
    "def f(n):\n  for i in range(n):\n    yield i\n  yield from 'ab'\nr = list(f(2)), next(f(3))",
    "r = []\nfor i in range(9):\n  if i == 1: continue\n  if i > 3: break\n  r.append(i)\nelse:\n  r = None",
    "r = 0\nwhile r < 5:\n  r += 2\nelse:\n  r = -r",
    "try:\n  r = {}['a']\nexcept (KeyError, IndexError):\n  r = 1\nfinally:\n  r += 1",
    "def twice(f): return lambda x: f(f(x))\n@twice\ndef g(x): return x + 3\nr = g(0)",
    """
    class A:
        scale = 1
        def __init__(self, n): self.n = n
        def size(self): return [self.n * self.scale]
        @property
        def half(self): return self.n // 2
        @staticmethod
        def one(): return 1
        @classmethod
        def make(cls): return cls(8)
    class B(A):
        scale = 4
        def size(self): return super().size() + ['B']
    class C(A):
        def size(self): return super(C, self).size() + ['C']
    class D(B, C):
        def __len__(self): return 0
        def __getitem__(self, i): return i + 1
    d = D.make()
    setattr(d, 'x%d' % 1, 3)
    r = d.size(), d.half, d.one(), bool(d), d[2], d.x1, getattr(d, 'y', 0), isinstance(d, C), type(d).__name__
    """,
    """
    import copy
    from collections import namedtuple
    from dataclasses import dataclass, field
    @dataclass
    class Stage:
        width: int
        depth: int = 2
        kernels: list = field(default_factory=list)
    a = Stage(8); b = copy.deepcopy(a); b.kernels.append(3)
    x, y = namedtuple('P', 'x y')(1, y=2)._replace(x=5)
    r = a.width, a.depth, a.kernels, b.kernels, x, y
    """,
]


@pytest.mark.parametrize("text", PROGRAMS)
def test_it_gives_what_python_gives(text):
    names = {"__name__": __name__}
    exec(dedent(text), names)
    assert result(text) == names["r"]


@pytest.mark.parametrize(
    "text",
    [
        "r = load()",
        "r = 1\nif load(): r = 2",
        "r = [1]\nfor item in load(): r.append(item)",
        "r = a = [1]\nif load(): a += [2]",
        "r = [1]\nload() and r.append(2)",
        "r = [1]\n[r.append(item) for item in load()]",
        "r = [1]\nr.extend(load())",
        "r = {'k': 1}\nr[load()] = 2",
        "r = [1]\ndef grow(it): it.append(2)\nif load(): grow(r)",
        "r = [1]\ndef grow(*_): r.append(2)\ngrow(*load())",
        "r = 1\ndef f():\n  global r\n  r = 2\nwhile load(): f()",
        "def f():\n  if load(): return 1\n  return 2\nr = f()",
        "r = [1]\ndef f():\n  if load(): return\n  r.append(2)\nf()",
        "r = 0\nfor i in range(3):\n  if load(): break\n  r += 1",
        "class A:\n  def set(self): self.n = 2\na = A(); a.n = 1\nif load(): a.set()\nr = a.n",
        "class A(Base): pass\nr = getattr(A(), 'n', 1)",
        "r = 1\nr = [][0]",
    ],
)
def test_what_unfollowed_code_may_have_changed_is_unknown(text):
    assert isinstance(result(text), Unknown)


def test_code_that_the_result_does_not_need_costs_nothing():
    text = """
    import data
    r = [3]
    for batch in data.loader():
        loss = data.step(r, batch)
        print(loss)
    while True: pass
    r.append(4)
    """
    assert result(text) == [3, 4]


def test_an_unknown_names_the_line_that_made_it():
    found = result("import os\nk = os.environ['K']\nr = int(k) + 1")
    assert (found.line.number, found.line.text) == (2, "k = os.environ['K']")
    assert "os.environ" in found.reason


@pytest.mark.parametrize(
    "text",
    [
        "r = 0\nwhile True: r += 0",
        "def f(): return f()\nr = f()",
        "r = [0] * 10 ** 9",
        "r = 9 ** 9 ** 9",
        "r = 1 << 10 ** 12",
        "r = list(range(10 ** 12))",
        "r = 'ab'\nfor _ in range(99): r += r",
        "r = [1]\nfor _ in range(99): r.extend(r)",
        "r = [1]\nfor _ in range(60): r = [r, r]\nr = str(r)",
        "r = [1]\nfor item in r: r.append(item)",
        "r = []\nr.append(r)\nr = r == r",
        "r = '%999999999d' % 1",
        "r = f'{1:999999999}'",
        "r = ('a' * 999).replace('a', 'b' * 999)",
        "import itertools\nr = itertools.product(*[range(99)] * 9)",
    ],
)
def test_what_would_loop_or_grow_without_end_meets_a_limit(text):
    assert isinstance(result(text), Unknown)


@pytest.mark.parametrize(
    "text",
    [
        "r = ().__class__.__bases__",
        "r = '{0.__class__}'.format(())",
        "r = (lambda: 0).__globals__",
        "r = getattr(print, '__self__')",
        "r = open('x')",
        "r = eval('1')",
        "r = __import__('os')",
        "r = str(print)",
    ],
)
def test_the_text_reaches_no_real_object(text):
    assert isinstance(result(text), Unknown)


def test_the_program_s_own_modules_are_followed_as_text():
    modules = {
        "net": file("from .parts import *\nfrom . import sizes", package="net"),
        "net_parts": file("from .sizes import WIDTH\ndef double(): return 2 * WIDTH", package="net"),
        "net_sizes": file("WIDTH = 8", package="net"),
    }
    assert result("import net\nfrom net import double\nr = double(), net.sizes.WIDTH", **modules) == (16, 8)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("c = E({'a': {'k': 3}, 'l': [{'s': 2}]}); c.b = E(); c.b.n = 4; r = c.a.k, c.l[0].s, c['b']['n']", (3, 2, 4)),
        ("m = E(k=1); c = E(m=m, l=[m]); m.k = 2; r = c.m.k, c.l[0].k", (2, 1)),
        ("class C(E): k = 3\nr = C().get('k', 1)", 3),
    ],
)
def test_settings_in_an_easy_dict(text, value):
    """The values are those that the real package gives."""
    assert result(f"from easydict import EasyDict as E\n{text}") == value
