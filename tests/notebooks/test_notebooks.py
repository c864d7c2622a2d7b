"""Every notebook runs, with real widgets, bears out its text, and is committed clean.

A reader changes a notebook's numbers, so its assertions are kept apart, in a file of its name under claims/.
A line "# %% after ID" there starts a cell that runs after the notebook's cell of that id.
"""

import ast
import re
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbclient import NotebookClient
from packaging.requirements import Requirement

from tools.site import ROOT, notebooks

each_notebook = pytest.mark.parametrize("path", notebooks.paths(), ids=lambda path: f"{path.parent.name}/{path.stem}")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def with_claims(path):
    notebook = nbformat.read(path, as_version=4)
    claims = Path(__file__).with_name("claims") / path.relative_to(notebooks.NOTEBOOKS).with_suffix(".py")
    before, *parts = re.split(r"^# %% after (\S+)\n", claims.read_text("utf-8"), flags=re.MULTILINE)
    assert parts and not before
    for after, source in reversed(list(zip(parts[::2], parts[1::2], strict=True))):
        assert "assert" in source
        notebook.cells.insert([cell.id for cell in notebook.cells].index(after) + 1, nbformat.v4.new_code_cell(source))
    return notebook


@each_notebook
def test_runs(path, tmp_path):
    notebooks.prevent_stalls()
    notebook = with_claims(path)
    NotebookClient(notebook, timeout=notebooks.CELL_SECONDS, resources={"metadata": {"path": tmp_path}}).execute()

    # An exception in a widget's callback does not stop the run: it lands in an Output widget.
    widgets = [model for state in notebook.metadata.get("widgets", {}).values() for model in state["state"].values()]
    outputs = [output for widget in widgets for output in widget["state"].get("outputs", [])]
    assert [output for output in outputs if output["output_type"] == "error"] == []


@each_notebook
def test_is_committed_clean_and_holds_no_assertion(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))
    assert not any("assert" in cell.source for cell in code_cells(notebook))


@each_notebook
def test_imports_only_what_the_lab_extra_installs(path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    installed = {Requirement(line).name for line in project["dependencies"] + project["optional-dependencies"]["lab"]}
    import_names = {"pillow": "PIL", "jupyterlab": "IPython", "ipywidgets": "traitlets"}
    allowed = {"poolscope", *sys.stdlib_module_names, *installed, *(import_names.get(name) for name in installed)}

    source = "\n".join(TransformerManager().transform_cell(cell.source) for cell in code_cells(nbformat.read(path, 4)))
    nodes = list(ast.walk(ast.parse(source)))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.partition(".")[0] for module in modules} <= allowed
