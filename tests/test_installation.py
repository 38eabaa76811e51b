"""The package as a stranger gets it: in a clean environment, away from the checkout."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from support.terminal import Terminal

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]

CHECKOUT = Path(__file__).parents[1]
# Read before each test scrubs it: pip needs the developer's index and certificates.
PIP_ENVIRONMENT = dict(os.environ)


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], env=PIP_ENVIRONMENT, check=True)


def wheel(folder):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_with_its_themes_styles_and_web_page(source, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv/bin"
    pip(programs / "python", "install", "-c", CHECKOUT / "constraints.txt", source(tmp_path))

    with Terminal("demo", command=[programs / "mindpane"]) as terminal:
        terminal.sees("nightly export", "● live")
        for command, text in [
            ("profile", "Hour by weekday"),
            ("mcp", "tickets"),
            ("sessions", "Porto"),
        ]:
            terminal.send(f"/{command}\r")
            terminal.sees(text)
        terminal.send("/theme ")
        terminal.sees("high-contrast")
        terminal.send("light\r\x11")
        assert terminal.exit_status() == 0

    serve = [programs / "mindpane", "serve", "--port", "0", "--json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            for path, text in [
                ("/", b"Memory"),
                ("/memory-client.js", b"export"),
                ("/page.css", b"color"),
            ]:
                with urllib.request.urlopen(url + path) as response:
                    assert text in response.read()
        finally:
            server.terminate()
