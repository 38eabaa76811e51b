"""Use the app in a real terminal: chat, type searches, and watch outside edits arrive."""

import json
import statistics
import time

import pexpect

from benchmarks.corpus import NEEDLE
from benchmarks.home import MINDPANE
from benchmarks.memory import Peak
from support.logs import chat
from support.model_server import ScriptedModel


def keystrokes(report, home, label="", must=50, aim=16, cold=False):
    times, peak = use_the_app(home, cold)
    p95 = statistics.quantiles(times, n=20)[-1]
    report.figure(f"A keystroke to results on screen{label}, p95", p95 * 1e3, "ms", must, aim)
    report.figure(f"The same{label}, median", statistics.median(times) * 1e3, "ms")
    peak.add_to(report, f"The app's peak memory{label}", must=400)


def use_the_app(home, cold):
    """Seconds from each key to its results, and the app's peak memory."""
    rows = json.loads(home.run(MINDPANE, "sessions", "list", "--limit", "12", "--json").output)
    phrases = [NEEDLE[:8], *(" ".join(row["title"].lower().split()[:2]) for row in rows)]
    if cold:
        home.forget()
    with ScriptedModel() as model, _start(home, model) as app, Peak(app.pid) as peak:
        app.expect("live")
        app.send("Hello\r")  # The model's libraries take memory too.
        app.expect("Fine")
        app.send("/search\r")
        app.expect(r"\d sessions")
        _drain(app, 5)
        times = [seconds for phrase in phrases for seconds in _type(app, phrase)]
        for number in range(10):
            chat(home.path / ".mindpane", "edited", f"EDIT{number}X")
            app.expect(f"EDIT{number}X")
        app.send("\x11")
        app.expect(pexpect.EOF)
    return times, peak


def _start(home, model):
    settings = {"MINDPANE_MODEL": "scripted", "MINDPANE_BASE_URL": model.url}
    app = pexpect.spawn(
        MINDPANE,
        env=home.environment | settings | {"TERM": "xterm-256color"},
        cwd=home.path / "project",
        dimensions=(40, 140),
        timeout=1800,
        maxread=1 << 16,
        searchwindowsize=1 << 16,
    )
    app.delaybeforesend = None
    return app


def _type(app, phrase):
    for key in phrase:
        started = time.perf_counter()
        app.send(key)
        if key != " ":
            # Only a highlight is underlined, so this is a row of results being drawn.
            app.expect(r"\x1b\[1;4;[\d;]*m[^\x1b]")
            yield time.perf_counter() - started
        _drain(app, 0.12)
    app.send("\x15")
    _drain(app, 0.4)


def _drain(app, quiet):
    while app.expect([r"(?s).+", pexpect.TIMEOUT], timeout=quiet) == 0:
        pass
