"""Which definitions the user has agreed to run or contact, on this machine."""

import hashlib
import json

from mindpane_agent.mcp_client.launch import depends_on_project
from mindpane_store import Store
from mindpane_store.state.mcp.servers import McpServer


class ServerApprovals:
    """A definition that names a project's files is approved for each project separately."""

    def __init__(self, store: Store) -> None:
        self._store, self._kind = store, f"MCP servers of {store.data_dir}"

    def fingerprint(self, server: McpServer) -> str:
        identity = json.dumps([self._subject(server), server.identity()])
        return hashlib.sha256(identity.encode()).hexdigest()

    def has(self, server: McpServer) -> bool:
        return self._store.approvals.has(
            self._kind, self._subject(server), self.fingerprint(server)
        )

    def grant(self, server: McpServer) -> None:
        """Approve a server. Pass the definition that the user saw, not one read afterwards."""
        self._store.approvals.grant(self._kind, self._subject(server), self.fingerprint(server))

    def _subject(self, server: McpServer) -> str:
        project = self._store.project_dir
        return f"{server.name} in {project}" if depends_on_project(server, project) else server.name
