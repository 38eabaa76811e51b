"""What the app hands to each pane."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from mindpane_store import Store

if TYPE_CHECKING:
    from mindpane_agent.mcp_client.hub import McpHub
    from mindpane_agent.models.config import ModelConfig
    from mindpane_agent.tools.tool import Tool
    from mindpane_store.activity.running.running import Run


@dataclass
class Services:
    store: Store
    model_name: str | None = None  # From `--model`.
    unkept_model: ModelConfig | None = None  # From `/model`, when its key has nowhere to be kept.
    session_id: str = ""  # The session that Chat shows.
    runs: dict[str, Run] = field(default_factory=dict)  # By session, the most urgent first.
    context_shares: dict[str, float | None] = field(default_factory=dict)
    on_mcp_change: Callable[[], None] = lambda: None

    @cached_property
    def hub(self) -> McpHub:
        """The MCP connections. A change in a server's status reaches panes as `Kind.MCP`."""
        from mindpane_agent.mcp_client.hub import McpHub

        return McpHub(self.store, lambda: self.on_mcp_change())

    def mcp_tools(self) -> Sequence[Tool]:
        return self.hub.tools()

    def model(self) -> ModelConfig | None:
        from mindpane_agent.models.config import configured_model

        return self.unkept_model or configured_model(self.store, self.model_name)
