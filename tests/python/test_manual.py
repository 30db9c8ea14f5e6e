"""Runs the snippets of the manual and the README, and compares what they print."""

import doctest
import importlib.util
import re
from pathlib import Path

import pytest

import dynhlo

PAGE = Path(__file__).parents[2] / "docs/python.md"
PAGES = [*sorted(PAGE.parent.glob("*.md")), PAGE.parents[1] / "README.md"]
TEXTS = [page.read_text(encoding="utf-8") for page in PAGES]
SECTIONS = [section for text in TEXTS for section in text.split("\n## ") if ">>>" in section]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda text: text.partition("\n")[0])
def test_section(section, tmp_path, monkeypatch):
    if "_jax(" in section and not importlib.util.find_spec("jax"):
        pytest.skip("needs jax")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("import numpy as np, dynhlo; from dynhlo import ops", names)
    snippets = "\n".join(re.findall(r"```pycon\n(.*?)```", section, re.S))
    test = doctest.DocTestParser().get_doctest(snippets, names, PAGE.name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert results.attempted and not results.failed


def test_the_package_docstring():
    assert doctest.testmod(dynhlo, globs={"dynhlo": dynhlo}) == (0, 2)


def test_the_page_names_the_whole_api():
    words = set(re.findall(r"\w+", PAGE.read_text(encoding="utf-8")))
    assert {*dynhlo.__all__, *dynhlo.Options.__annotations__} <= words
