"""The Python blocks of each page run from top to bottom, in a folder that holds only a copy of examples/."""

import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(?P<skipped><!-- not run -->\n)?```(?:python|py)\n(?P<code>.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)  # where type hints are looked up
    text = page.read_text()
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start("code"))  # so that a traceback names the page's line
        code = compile(lines_above + block["code"], str(page), "exec")
        if not block["skipped"]:
            exec(code, vars(module))
