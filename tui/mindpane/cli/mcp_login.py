"""`mindpane mcp login` and `logout`."""

import asyncio

import click

from mindpane.cli.base import command, fail, open_store, show_text

_SECONDS = click.FloatRange(0, 3600, min_open=True)


@command()
@click.argument("name")
@click.option("--timeout", type=_SECONDS, default=300, metavar="SECONDS", help="How long to wait.")
def login(name: str, timeout: float) -> None:
    """Approve a remote server and sign in to it in the browser. Tokens go to the keyring."""
    from mindpane_agent.mcp_client.approval import ServerApprovals
    from mindpane_agent.mcp_client.connection import check_server
    from mindpane_agent.mcp_client.launch import Launch
    from mindpane_agent.mcp_client.oauth import SignIn
    from mindpane_agent.mcp_client.timing import configured_timing

    store = open_store()
    server = store.mcp.get(name)
    asyncio.run(SignIn(store, Launch(server, store)).log_in(timeout))
    ServerApprovals(store).grant(server)
    state = asyncio.run(check_server(store, server, configured_timing(store)))
    if state.error:
        fail(f"you are signed in, but {name} failed: {state.error}")
    show_text({"name": name, "signed_in": True}, f"Signed in to {name}.")


@command()
@click.argument("name")
def logout(name: str) -> None:
    """Delete a server's tokens from the keyring, and ask it to revoke them."""
    from mindpane_agent.mcp_client.launch import Launch
    from mindpane_agent.mcp_client.oauth import SignIn

    store = open_store()
    is_revoked = asyncio.run(SignIn(store, Launch(store.mcp.get(name), store)).log_out())
    words = {
        True: f"Signed out of {name}.",
        False: f"Signed out of {name} here. The server did not revoke the tokens.",
        None: f"You were not signed in to {name}.",
    }
    show_text({"name": name, "signed_in": False, "revoked": bool(is_revoked)}, words[is_revoked])
