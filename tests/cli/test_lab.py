import re
from pathlib import Path

import nbformat
import pytest

from poolscope import SpecError
from poolscope.cli import lab
from tools.site import notebooks

STAND_INS = [Path(f"{page}.ipynb") for page in ("learn/index", "learn/worksheet", "debug/index")]
NAMES = sorted([*STAND_INS, *(path.relative_to(notebooks.NOTEBOOKS) for path in notebooks.paths())])


def cells(path, kind):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def prose(path):
    return "\n".join(cell.source for cell in cells(path, "markdown"))


def test_copies_every_notebook(tmp_path):
    folder = tmp_path / "new" / "my notebooks"
    assert lab.copy_notebooks(folder) == (len(NAMES), 0)
    assert sorted(path.relative_to(folder) for path in folder.rglob("*.ipynb")) == NAMES
    for original in notebooks.paths():
        code = cells(folder / original.relative_to(notebooks.NOTEBOOKS), "code")
        assert [cell.source for cell in code] == [cell.source for cell in cells(original, "code")]
        assert "Run All Cells" in str([cell.outputs for cell in code])


def test_every_link_leads_to_a_notebook(tmp_path, monkeypatch):
    monkeypatch.delenv("POOLSCOPE_EXPLORER", raising=False)
    lab.copy_notebooks(tmp_path)
    for name in NAMES:
        for target in re.findall(r"\]\(([^)#]*)", prose(tmp_path / name)):
            assert ((tmp_path / name).parent / target).is_file(), (name, target)
    assert "the formula sheet (on the site)" in prose(tmp_path / "learn/13-unet.ipynb")
    assert prose(tmp_path / "learn/index.ipynb").count("](") == len(NAMES) - 1


def test_the_sites_pages_are_linked_where_its_address_is_known(tmp_path, monkeypatch):
    monkeypatch.setenv("POOLSCOPE_EXPLORER", "http://127.0.0.1:9/docs/explorer/")
    lab.copy_notebooks(tmp_path)
    assert "](http://127.0.0.1:9/docs/debug/models/#the-audit)" in prose(tmp_path / "debug/tosa-audit.ipynb")
    assert "](http://127.0.0.1:9/docs/specs/)" in prose(tmp_path / lab.FIRST_NOTEBOOK)


def test_keeps_a_changed_notebook_and_restores_a_deleted_one(tmp_path):
    lab.copy_notebooks(tmp_path)
    changed, deleted = (tmp_path / name for name in NAMES[:2])
    changed.write_text("my work")
    deleted.unlink()
    assert lab.copy_notebooks(tmp_path) == (1, len(NAMES) - 1)
    assert changed.read_text() == "my work"
    assert deleted.exists()


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").write_text("kept")
    with pytest.raises(SpecError, match="cannot be copied"):
        lab.run(tmp_path / "file")
    assert (tmp_path / "file").read_text() == "kept"


def test_without_jupyterlab_it_copies_and_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    with pytest.raises(SpecError, match=r"\[lab\]"):
        lab.run(tmp_path)
    assert (tmp_path / lab.FIRST_NOTEBOOK).exists()
