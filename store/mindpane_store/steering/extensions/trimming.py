"""Plan to switch off, as one change, all that an agent is sent and has not used."""

from collections.abc import Collection
from typing import NamedTuple

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.change import Change
from mindpane_store.model.extensions.extension import PLUGIN, Extension
from mindpane_store.model.loading.entry import PROJECT
from mindpane_store.steering.extensions.account import TRIM, Account, Part
from mindpane_store.steering.extensions.extensions import Extensions
from mindpane_store.steering.extensions.folders import Work, planned
from mindpane_store.steering.extensions.switching import affects_others, switch_edits, team_notes
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.steering.mcp.servers import AgentServers


class Trim(NamedTuple):
    change: Change
    parts: list[Part]

    @property
    def tokens(self) -> int:
        return sum(part.tokens or 0 for part in self.parts)


def trim(
    extensions: Extensions, servers: AgentServers, account: Account, keep: Collection[str] = ()
) -> Trim:
    """Plan the change. A plugin is switched off whole if nothing of it was used or runs."""
    agent, finder = account.loading.agent, account.finder
    if account.too_little:
        cause = (
            f"there is too little history to judge what {agent.title} uses: {account.too_little}"
        )
        raise InvalidValueError(
            cause, "Switch parts off one by one, or add its sessions as a source."
        )
    is_new_here = extensions.history.too_little(agent.kind, here=True)
    offered = [
        part
        for part in account.unused
        if not {part.name, part.plugin} & {*keep} and not (is_new_here and _is_projects(part))
    ]
    idle = {part.plugin for part in offered} - {
        part.plugin for part in account.parts if part not in offered
    }
    # What sends nothing may still be at work: a hook, or a command that the user types.
    idle -= {one.plugin for one in finder.found if not (one.off or one.sent)}
    edits, parts, left = list[Work](), list[Part](), list[str]()
    for plugin in (one for one in finder.found if one.kind == PLUGIN and one.name in idle):
        edits += switch_edits(extensions, finder, plugin, False)
    for part in offered:
        try:
            source = None if part.plugin and part.plugin in idle else part.source
            if isinstance(source, Extension) and affects_others(extensions, source):
                left.append(part.name)
                continue
            if isinstance(source, Extension):
                edits += switch_edits(extensions, finder, source, False)
            elif isinstance(source, Definition):
                edits += servers.set_enabled(source, False).edits
            parts.append(part)
        except StoreError:
            left.append(part.name)
    notes = team_notes(extensions.project, edits)
    if left:
        notes.append(f"these are unused too, but have no switch of their own: {', '.join(left)}")
    if is_new_here and any(map(_is_projects, account.unused)):
        notes.append(f"the project's own parts stay, as {is_new_here}")
    return Trim(planned(extensions.workspace, f"{TRIM} {agent.title}", edits, notes), parts)


def _is_projects(part: Part) -> bool:
    if isinstance(part.source, Definition):
        return bool(part.source.config.project)
    return isinstance(part.source, Extension) and part.source.scope == PROJECT
