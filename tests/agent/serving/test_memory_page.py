"""The Memory page and the React hook, in headless Chromium."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mindpane_store.state.memory.project import TEMPLATE
from support.api import serving
from support.files import put
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[3]
# npm needs the developer's own settings, which each test's environment is stripped of.
ENVIRONMENT = dict(os.environ)
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = ENVIRONMENT.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    assert found, "Put chromium on PATH, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=found, args=["--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_SECONDS * 500)
    return expect


@pytest.fixture
def page(browser):
    """A tab in which no script may fail or run into the content security policy."""
    tab, problems = browser.new_page(), []
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    yield tab
    tab.close()
    assert not problems


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_create_edit_save_reset_and_follow(page, expect, store):
    editor, view = page.locator("#editor"), page.locator("#view")
    with serving() as served:
        page.goto(served.page)
        button(page, "Create Memory").click()
        expect(editor).to_have_value(TEMPLATE)
        assert store.memory.read() == TEMPLATE
        assert served.token not in page.url

        editor.fill("# Mine\n- één\n")
        page.keyboard.press("Control+s")
        expect(page.locator("#status")).to_have_text("Saved")
        assert store.memory.read() == "# Mine\n- één\n"
        assert "Memory page via HTTP" in {
            v.author for v in store.history.versions(store.memory.path)
        }

        editor.fill("a draft")
        page.get_by_role("link", name="System context").click()
        button(page, "Create System context").click()
        expect(editor).to_have_value("")
        editor.fill("Answer briefly\n")
        button(page, "Save").click()
        expect(page.locator("#status")).to_have_text("Saved")
        assert store.context.read() == "Answer briefly\n"

        page.get_by_role("link", name="Memory").click()
        expect(editor).to_have_value("a draft")
        button(page, "Reset").click()
        expect(editor).to_have_value("# Mine\n- één\n")

        page.reload()
        expect(view.get_by_role("heading")).to_have_text("Mine")
        store.memory.append("Deploys need the VPN")
        expect(view).to_contain_text("Deploys need the VPN")
        store.memory.agent("code #1 100%").write("Be strict")
        page.get_by_role("link", name="code #1 100%").click()
        expect(view).to_have_text("Be strict")


@pytest.mark.parametrize("hears_events", [True, False])
def test_a_newer_version_is_never_overwritten_silently(page, expect, store, hears_events):
    store.memory.write("first\n")
    editor, conflict = page.locator("#editor"), page.locator("#conflict")
    if not hears_events:
        page.route("**/events", lambda route: None)  # The request stays unanswered.
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        editor.fill("mine\n")
        put(store.memory.path, "first\ntheirs\n")
        if hears_events:
            expect(conflict).to_be_visible()
        page.keyboard.press("Control+s")
        expect(conflict.locator("mark")).to_have_text("theirs")
        expect(editor).to_have_value("mine\n")
        assert store.memory.read() == "first\ntheirs\n"

        button(page, "Use the newer version").click()
        expect(editor).to_have_value("first\ntheirs\n")
        button(page, "Undo reset").click()
        expect(editor).to_have_value("mine\n")
        button(page, "Overwrite it with mine").click()
        expect(conflict).to_be_hidden()
        assert store.memory.read() == "mine\n"


def test_file_content_stays_text_and_nothing_loads_from_elsewhere(page, expect, store):
    lines = ["<script>document.title = 'ran'</script>", "<img src=/x> List<T> ![a](/y) [b](/z)"]
    store.memory.write("\n\n".join(lines))
    store.memory.agent("<b>bold").write("x")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with serving() as served:
        policy = page.goto(served.page).headers["content-security-policy"]
        shown = [lines[0], "<img src=/x> List<T> image: a (/y) b (/z)"]
        expect(page.locator("#view > *")).to_have_text(shown)
        expect(page.get_by_role("link", name="<b>bold")).to_be_visible()
        assert page.locator("#view :is(script, img)").count() == 0
        expect(page.locator("#view a")).to_have_attribute("href", "/z")
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert all(url.startswith(f"{served.url}/") for url in requested)


def test_unsaved_text_outlives_a_restart_with_a_new_token(page, expect, store):
    store.memory.write("first\n")
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        page.locator("#editor").fill("mine\n")
    expect(page.locator("#live")).to_have_text("Not connected")
    button(page, "Save").click()
    expect(page.locator("#error")).to_contain_text("Cannot reach mindpane")
    with serving("--port", served.url.rpartition(":")[2]) as again:
        page.get_by_label("Token").fill(again.token)
        button(page, "Connect").click()
        expect(page.locator("#live")).to_have_text("Live")
        button(page, "Save").click()
        expect(page.locator("#status")).to_have_text("Saved")
    assert store.memory.read() == "mine\n"


def test_ordinary_markdown_is_shown_within_the_security_policy(page, expect, store):
    store.memory.write("| a |\n|--:|\n| 1 |\n\n- [x] done\n\t- nested\n")
    with serving() as served:
        page.goto(served.page)
        expect(page.get_by_role("cell")).to_have_css("text-align", re.compile("right"))
        expect(page.get_by_role("checkbox")).to_be_checked()
        expect(page.locator("#view li li")).to_have_text("nested")


def test_each_file_has_its_own_undo(page, expect, store):
    store.memory.write("memory\n")
    store.context.write("context\n")
    editor = page.locator("#editor")
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        page.keyboard.press("Control+a")
        page.keyboard.press("Delete")
        page.keyboard.type("new")
        page.get_by_role("link", name="System context").click()
        button(page, "Edit").click()
        for _ in range(2):
            page.keyboard.press("Control+z")
        expect(editor).to_have_value("context\n")
        page.get_by_role("link", name="Memory").click()
        expect(editor).to_have_value("new")
        for key, text in [("z", ""), ("z", "memory\n"), ("Shift+z", ""), ("y", "new")]:
            editor.press(f"Control+{key}")
            expect(editor).to_have_value(text)


@pytest.mark.parametrize(
    "changed",
    [
        "new\nlines\none\ntwo and| three\nfour\nmore\n",
        "two and| three\n",
        "zero\nnow two and| three, too\nfive\n",
        "four\none\ntwo and| three\n",
    ],
)
def test_the_caret_stays_with_its_text(page, expect, store, changed):
    store.memory.write("one\ntwo and three\nfour\n")
    editor = page.locator("#editor")
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        editor.evaluate("(area) => area.setSelectionRange(11, 11)")
        put(store.memory.path, changed.replace("|", ""))
        expect(editor).to_have_value(changed.replace("|", ""))
        page.keyboard.type("|")
        expect(editor).to_have_value(changed)


@pytest.mark.parametrize("folder", ["other", "elsewhere/project"])
def test_what_the_tab_keeps_belongs_to_one_project(page, expect, store, tmp_path, folder):
    store.memory.write("first\n")
    other = put(tmp_path / folder / ".polpo/memory.md", "second\n")
    editor = page.locator("#editor")
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        editor.fill("a draft for the first\n")
    port = ("--port", served.url.rpartition(":")[2])
    with serving(*port, "--project", str(tmp_path / folder)) as second:
        page.goto(second.page)
        expect(page.locator("#view")).to_have_text("second")
        expect(page.locator("#elsewhere")).to_contain_text("Unsaved text for project")
        button(page, "Edit").click()
        page.keyboard.press("Control+z")
        expect(editor).to_have_value("second\n")
    with serving(*port) as again:
        page.goto(again.page)
        expect(editor).to_have_value("a draft for the first\n")
    assert other.read_text() == "second\n"


def test_a_draft_is_not_saved_into_a_project_that_took_over_unnoticed(
    page, expect, store, tmp_path
):
    store.memory.write("same\n")
    other = put(tmp_path / "elsewhere/project/.polpo/memory.md", "same\n")
    page.route("**/events", lambda route: None)
    with serving("--no-auth") as served:
        page.goto(served.page)
        button(page, "Edit").click()
        page.locator("#editor").fill("mine\n")
    port = served.url.rpartition(":")[2]
    with serving("--no-auth", "--port", port, "--project", str(other.parents[1])):
        button(page, "Save").click()
        expect(page.locator("#elsewhere")).to_be_visible()
    assert other.read_text() == "same\n"


LONG = "".join(f"## Part {n}\n\n{'Some words. ' * (n % 7 * 9)}End {n}.\n\n" for n in range(150))


def test_a_conflict_shows_the_whole_difference_in_view(page, expect, store):
    store.memory.write(LONG)
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        page.keyboard.press("Control+End")
        page.keyboard.type("mine")
        put(store.memory.path, LONG.replace("## Part 3\n", "").replace("Part 140", "Piece 140"))
        changes = page.locator("#theirs :is(del, mark)")
        expect(changes).to_have_text(["## Part 3", "## Part 140", "## Piece 140"])
        expect(page.locator("#theirs mark")).to_have_text("## Piece 140")
        for change in changes.all():
            expect(change).to_be_in_viewport(ratio=1)


def test_the_place_is_kept_between_edit_and_view(page, expect, store):
    store.memory.write(LONG)
    heading = page.get_by_role("heading", name="Part 90", exact=True)
    with serving() as served:
        page.goto(served.page)
        heading.evaluate("(node) => node.scrollIntoView()")
        button(page, "Edit").click()
        page.keyboard.type("|")
        typed_at = page.locator("#editor").input_value().index("|")
        assert LONG.index("## Part 90") <= typed_at <= LONG.index("## Part 91")
        page.keyboard.press("Backspace")
        button(page, "View").click()
        expect(heading).to_be_in_viewport()


def test_a_reset_after_the_file_was_deleted_can_be_undone(page, expect, store):
    store.memory.write("first\n")
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        page.locator("#editor").fill("mine\n")
        store.memory.path.unlink()
        expect(page.locator("#conflict")).to_contain_text("was deleted")
        button(page, "Reset").click()
        button(page, "Undo reset").click()
        expect(page.locator("#editor")).to_have_value("mine\n")


def test_dropped_typing_can_be_had_back_and_is_never_called_saved(page, expect, store):
    store.memory.write("first\n")
    editor = page.locator("#editor")
    with serving() as served:
        page.goto(served.page)
        button(page, "Edit").click()
        for text in ("one", "two"):
            editor.fill(text)
            button(page, "Reset").click()
        page.keyboard.press("Control+s")
        expect(editor).to_have_value("first\n")
        expect(page.locator("#status")).to_have_text("")
        page.reload()
        button(page, "Edit").click()
        for text in ("two", "one", "two"):
            button(page, "Undo reset").click()
            expect(editor).to_have_value(text)
        assert store.memory.read() == "first\n"


def test_the_view_renders_once_the_server_answers_again(page, expect, store):
    store.memory.write("# Title\n")
    page.route("**/render", lambda route: route.abort())
    with serving() as served:
        page.goto(served.page)
        expect(page.locator("#view")).to_have_text("# Title")
        page.unroute("**/render")
        expect(page.locator("#view").get_by_role("heading")).to_have_text("Title")


def test_on_a_phone_wide_blocks_scroll_and_the_choice_is_in_view(page, expect, store):
    row = "| " + "a_long_heading | " * 9
    store.memory.write(f"```\n{'wide ' * 60}\n```\n\n{row}\n{'|-' * 9}|\n")
    page.set_viewport_size({"width": 320, "height": 568})
    with serving() as served:
        page.goto(served.page)
        for block, scrolls in (("#view table", True), ("#view pre", True), ("#view", False)):
            assert page.locator(block).evaluate("e => e.scrollWidth > e.clientWidth") == scrolls
        button(page, "Edit").click()
        page.locator("#editor").fill("mine")
        store.memory.write("theirs\n" * 60)
        for name in ("Use the newer version", "Overwrite it with mine"):
            expect(button(page, name)).to_be_in_viewport(ratio=1)


@contextmanager
def react_example(folder):
    """Build the example outside the checkout, and give the origin that serves it."""
    for part in ("examples/react", "agent/mindpane_agent/servers/http/page"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("node_modules"))
    example = folder / "examples/react"
    for arguments in ("install --no-audit --no-fund --no-package-lock", "run build"):
        subprocess.run(["npm", *arguments.split()], cwd=example, env=ENVIRONMENT, check=True)
    handler = partial(SimpleHTTPRequestHandler, directory=example / "public")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_react_hook_from_another_origin(page, expect, store, tmp_path):
    editor = page.get_by_label("Memory")
    with react_example(tmp_path / "build") as origin, serving("--allow-origin", origin) as served:
        page.goto(f"{origin}/#token={served.token}&port={served.url.rpartition(':')[2]}")
        button(page, "Create Memory").click()
        expect(editor).to_have_value(TEMPLATE)

        editor.fill("from React\n")
        button(page, "Save").click()
        expect(button(page, "Save")).to_be_disabled()
        assert store.memory.read() == "from React\n"
        put(store.memory.path, "from an editor\n")
        expect(editor).to_have_value("from an editor\n")

        editor.fill("dropped")
        button(page, "Reset").click()
        expect(editor).to_have_value("from an editor\n")

        editor.fill("mine\n")
        put(store.memory.path, "theirs\n")
        expect(page.get_by_role("alert")).to_contain_text("Someone else")
        expect(editor).to_have_value("mine\n")
        button(page, "Overwrite").click()
        wait_until(lambda: store.memory.read() == "mine\n")

        imported = page.evaluate(
            "async (url) => Object.keys(await import(url))", f"{served.url}/memory-client.js"
        )
        assert "createClient" in imported
