"""Describe the extensions that a finder found as cells of the table."""

import os
from collections import Counter
from hashlib import blake2b

from mindpane_store.errors import StoreError
from mindpane_store.model.extensions.extension import COMMAND, PLUGIN, SKILL, SUBAGENT, Extension
from mindpane_store.model.extensions.finder import SKILL_FILE, Finder
from mindpane_store.model.mcp.hooks import is_ours
from mindpane_store.steering.extensions.table import Cell
from mindpane_store.steering.extensions.translation import portable
from mindpane_store.text.masking import MASK, redact
from mindpane_store.text.size import estimate_tokens


def cells_of(finder: Finder) -> list[Cell]:
    """Return a cell for each of `finder.found`, in order. A plugin sums up all that it brings."""
    cells = [_cell(finder, one) for one in finder.found]
    tokens, digests = Counter[str](), dict[str, list[str]]()
    for cell in cells:
        tokens[cell.plugin] += cell.tokens or 0
        digests.setdefault(cell.plugin, []).append(cell.digest)
    return [
        cell._replace(
            tokens=tokens[cell.name], digest=_digest(cell.digest, *digests.get(cell.name, ()))
        )
        if cell.kind == PLUGIN
        else cell
        for cell in cells
    ]


def with_scripts(finder: Finder, cell: Cell, one: Extension) -> Cell:
    """Make a skill's digest cover the other files in its folder."""
    contents, folder = list[object](), one.path.parent
    for path in finder.probe.glob(folder, "**") if one.path.name == SKILL_FILE else ():
        if path != one.file and not path.is_symlink():
            try:
                contents += path.relative_to(folder), finder.probe.read(path)
            except StoreError as problem:
                contents.append(problem.cause)
    return cell._replace(digest=_digest(cell.digest, *contents))


def _cell(finder: Finder, one: Extension) -> Cell:
    hook, names = one.hook, list[str]()
    if one.kind in (SKILL, SUBAGENT) or (one.kind == COMMAND and finder.logs_commands):
        folder = [one.path.parent.name] if one.path.name == SKILL_FILE else []
        bare = [one.name.partition(":")[2] or one.name] if one.plugin else []
        names = [*dict.fromkeys([one.name, *folder, *bare])]
    command = redact(hook.command, MASK) if hook else ""
    text = portable(one.body, finder).strip() if one.kind == COMMAND else one.body.strip()
    version = one.fields.get("version") if one.kind == PLUGIN else ""
    return Cell(
        *(one.kind, redact(one.name, MASK) if one.is_inline else one.name),
        *(one.agent, one.scope, str(one.path)),
        identity=f"{one.kind} {os.path.realpath(one.path)} {one.name if one.is_inline else ''}",
        digest=_digest(one.description, text, version, hook and hook[:3]),
        description=redact(one.description, MASK),
        plugin=one.plugin,
        off=one.off,
        problem=one.problem,
        cut=one.cut,
        tokens=None if hook and hook.runs_at_start and not one.off else estimate_tokens(one.sent),
        command=command,
        event=f"{hook.event} {hook.matcher}".strip() if hook else "",
        is_ours=bool(hook and is_ours({"command": hook.command})),
        names=names,
    )


def _digest(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=8).hexdigest()
