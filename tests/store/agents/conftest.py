import sys
import tomllib
from pathlib import Path

import pytest

from mindpane_store.agents import plugins, registry
from support.files import put

EXAMPLE = Path(__file__).parents[3] / "examples" / "agent-plugin"


def forget_plugins():
    plugins.installed.cache_clear()
    registry.find.cache_clear()
    sys.modules.pop("extra_plugin", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that records a package's entry points, as an installer does."""
    site = tmp_path / "site-packages"
    site.mkdir()
    for folder in (site, EXAMPLE):
        monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", f"{site}:{EXAMPLE}")

    def run(name, group, points, code=None):
        record = site / f"{name}-1.0.dist-info"
        put(record / "METADATA", f"Name: {name}\nVersion: 1.0\n")
        lines = "".join(f"{kind} = {target}\n" for kind, target in points.items())
        put(record / "entry_points.txt", f"[{group}]\n{lines}")
        if code:
            put(site / "extra_plugin.py", code)
        forget_plugins()

    yield run
    forget_plugins()


@pytest.fixture
def jotter_plugin(install):
    """Install the example plugin, and beside it one that does not load."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    install("mindpane_jotter", group, points | {"broken": "no_such_module:AGENT"})
