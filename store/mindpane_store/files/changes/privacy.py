"""Decide whether a change leaves a file that only its owner may read."""

import json
from pathlib import Path
from typing import Any

from mindpane_store.files.changes.file_swap import WholeFile
from mindpane_store.text.masking import masked, secrets_in
from mindpane_store.text.parsing.config_document import is_config, parsed
from mindpane_store.text.parsing.encoding import decode_text, split_lines


def gains_secret(path: Path, old: bytes | None, new: bytes, project: Path) -> bool:
    """Return True if the change brings a secret into the file, or may do so.

    Outside a project, any literal variable or header counts, and so does a new config, since its
    agent will keep logins there. A project's files are shared, so only a recognised secret counts.
    """
    if isinstance(new, WholeFile):  # It keeps the mode of its original.
        return False
    if not is_config(path):
        known = set(split_lines(decode_text(old or b"")))
        added = [line for line in split_lines(decode_text(new)) if line not in known]
        return bool(secrets_in("".join(added)))
    values = _added(parsed(old, path), parsed(new, path))
    is_shared = path.is_relative_to(project) and not Path.home().is_relative_to(project)
    if not is_shared and (old is None or masked(values) != values):
        return True
    return bool(secrets_in(json.dumps(values, default=str)))


def _added(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {key: _added(old.get(key), value) for key, value in new.items() if old.get(key) != value}
