"""A temporary home for the demo, apart from all of the user's own folders."""

import os
import re
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mindpane.demo.agents import fill_home
from mindpane.demo.assistant import fill_store
from mindpane_store import Store
from mindpane_store.files.authors import APP

# Any other variable might lead to one of the user's own folders, as CODEX_HOME does.
_KEPT_VARIABLES = re.compile(
    r"PATH|LANG|LC_.*|TZ|TMPDIR|SHELL|USER|TERM.*|.*COLOR.*|TMUX|.*DISPLAY|EDITOR|VISUAL|PYTHON.*"
    r"|MINDPANE_(MODEL|BASE_URL|API_KEY|DEBUG)|(OPENAI|ANTHROPIC|OLLAMA|SSL)_.*|(?i:.*_PROXY)"
)


@contextmanager
def demo_store() -> Iterator[Store]:
    """Yield a store in a temporary home.

    The environment is not restored, as the process then ends.
    """
    with tempfile.TemporaryDirectory(prefix="mindpane-demo-") as name:
        home = Path(name).resolve()
        kept = {k: v for k, v in os.environ.items() if _KEPT_VARIABLES.fullmatch(k)}
        kept["PYTHONUSERBASE"] = site.getuserbase()  # Child processes still find the packages.
        os.environ.clear()
        os.environ.update(kept, HOME=str(home))
        store = Store(home / ".mindpane", home / "code/billing", author=APP)
        fill_home(home, store)
        fill_store(store)
        yield store
