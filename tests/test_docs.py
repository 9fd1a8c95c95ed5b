import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import asm
import hmmkit

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["engine", "decoding", "hmm"])
def test_the_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


@pytest.mark.parametrize("package", [hmmkit, asm])
def test_the_docstrings_examples_are_right(package):
    names = [module.name for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names if not name.endswith("__main__")]
    assert sum(result.attempted for result in results) and not any(result.failed for result in results)


def test_links_lead_somewhere():
    for page in ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*/README.md"):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"
