import doctest
import inspect
import ipaddress
import re
import socket
import tomllib
from pathlib import Path

import numpy as np
import pytest
import yaml
from public_names import callables, described, exports, is_record

import pcutools as pcu

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"(<!-- not run: .+? -->\s*)?^```python\n((?s:.*?))^```", re.MULTILINE)
EXAMPLES = {name: value for name, value, _ in callables() if ">>>" in (value.__doc__ or "")}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def examples(page):
    """The blocks to run, padded so that a traceback gives the page's own line numbers."""
    text = page.read_text("utf-8")
    blocks = [block for block in BLOCK.finditer(text) if not block[1]]
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    targets = re.findall(r'(?:\]\(|src=")([^)"\s]+)', text)
    return [target for target in targets if "://" not in target]


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """An empty folder, no data sets, and no connection except to this machine's loopback."""
    look_up = socket.getaddrinfo

    def local_only(host, *arguments, **options):
        assert host == "localhost" or ipaddress.ip_address(host).is_loopback, host
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)
    monkeypatch.setenv("PCUTOOLS_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@each([page for page in PAGES if examples(page)])
def test_examples_run_and_print_what_they_say(page, offline, capsys):
    scope = {"__name__": "__main__"}
    for code in examples(page):
        exec(compile(code, page, "exec"), scope)
        printed = capsys.readouterr().out
        for line in re.findall(r"^# (.*)", code, re.MULTILINE):
            assert line in printed


@each(PAGES)
def test_links_resolve(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_contents_list_every_page():
    contents = ROOT / "docs" / "README.md"
    listed = {link.partition("#")[0] for link in links(contents)} | {contents.name}
    assert {page.name for page in ROOT.glob("docs/*.md")} <= listed


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   (\w[\w.]*)$", (ROOT / "docs/reference.md").read_text("utf-8"), re.M)
    assert sorted(f"pcutools.{name}" for name in listed) == sorted(exports())


def test_every_public_callable_describes_its_parameters():
    missing = {}
    for name, value, parameters in callables():
        entries = described(value, "Parameters")
        entries |= described(value, "Attributes") if is_record(value) else set()
        left = [p.name for p in parameters if p.name not in entries and p.name[0] != "_"]
        if left or not inspect.getdoc(value):
            missing[name] = left
    assert missing == {}


def test_the_main_calls_have_examples():
    methods = ["predict", "simulate", "derived", "validate", "plot", "to_latex", "save"]
    main = [getattr(pcu, name) for name in pcu.__all__ if callable(getattr(pcu, name))]
    main += [getattr(pcu.Model, name) for name in methods]
    main += [pcu.DelayMap.forecast, pcu.cells.infer, pcu.widgets.Workbench]
    assert [value for value in main if "\n>>> " not in inspect.getdoc(value)] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_docstring_examples_print_what_they_say(name, offline):
    scope = {**vars(inspect.getmodule(EXAMPLES[name])), "np": np, "pcu": pcu}
    text = inspect.getdoc(EXAMPLES[name])
    example = doctest.DocTestParser().get_doctest(text, scope, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_citation_has_the_version_of_the_package():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert citation["version"] == project["version"]
