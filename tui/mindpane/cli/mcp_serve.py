"""`mindpane mcp serve`."""

import io
import os
import sys
from typing import Any

import click

from mindpane.cli.base import command, fail, open_store
from mindpane.cli.brief import brief_or_nothing
from mindpane.runtime.tuning import tune_for_long_run
from mindpane_store.limits import MAX_LINE_BYTES, MEBIBYTE


class _BoundedLines(io.RawIOBase):
    """Standard input that ends at an overlong line, which the MCP library would read for ever."""

    line_size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = os.read(0, len(buffer)) if self.line_size <= MAX_LINE_BYTES else b""
        _, line_end, rest = data.rpartition(b"\n")
        self.line_size = len(rest) + (0 if line_end else self.line_size)
        buffer[: len(data)] = data
        return len(data)


@command()
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option("--review", is_flag=True, help="Hold every write in the inbox.")
@click.option(
    "--brief", "kind", metavar="KIND", help="Put the brief for that agent in its instructions."
)
def serve(read_only: bool, review: bool, kind: str | None) -> None:
    """Offer memory, sessions and search to another agent, as an MCP server on stdio.

    With --review or the setting memory.review, its writes wait in the inbox. A change to the
    standing instructions always does.
    """
    from mindpane_agent.servers.mcp.server import MemoryServer

    brief = brief_or_nothing(kind) if kind else ""
    tune_for_long_run()
    sys.stdin = io.TextIOWrapper(io.BufferedReader(lines := _BoundedLines()))
    MemoryServer(open_store(), read_only=read_only, review=review, brief=brief).run()
    if lines.line_size > MAX_LINE_BYTES:
        fail(f"a line of standard input is over the limit of {MAX_LINE_BYTES // MEBIBYTE} MiB.")
