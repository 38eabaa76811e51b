"""`mindpane serve`."""

import json
import os
import re
import secrets
from contextlib import suppress

import click

from mindpane.cli.base import command, global_option, open_store
from mindpane.cli.printing import note, say
from mindpane.runtime.tuning import tune_for_long_run
from mindpane_store import InvalidValueError

_TOKEN_VARIABLE = "MINDPANE_API_TOKEN"


def _origins(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    origins = tuple(origin.lower().rstrip("/") for origin in given)
    if not all(re.fullmatch(r"[a-z][\w+.-]*://[^/*\s]+", origin) for origin in origins):
        raise click.BadParameter("give a scheme, a host and any port: http://localhost:5173")
    return origins


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=3000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--no-auth", is_flag=True, help="Ask for no token. Allowed on loopback only.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="Answer under this host name, too."
)
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="URL",
    callback=_origins,
    help="Let web pages from this origin call.",
)
def serve(
    port: int, host: str, no_auth: bool, allow_host: tuple[str, ...], allow_origin: tuple[str, ...]
) -> None:
    """Serve the HTTP API, an OpenAI-compatible endpoint and the Memory page.

    Callers send the token in MINDPANE_API_TOKEN. If that is not set, one is made and printed.
    """
    from mindpane_agent.servers.http import server
    from mindpane_agent.servers.http.access import Access
    from mindpane_store.state.config.known_settings import MODEL

    tune_for_long_run()
    chosen = _chosen_token()
    made = None if no_auth or chosen else secrets.token_hex(24)
    hosts = {name.lower() for name in (host, *allow_host)} - {"", "0.0.0.0", "::"}
    access = Access(None if no_auth else chosen or made, tuple(hosts), allow_origin)
    if model := global_option("model"):
        os.environ[MODEL.variable] = model  # Each request looks the model up afresh.

    def announce(url: str) -> None:
        # A token that the user chose stays out of the output, which may well be a log.
        page = f"{url}/#token={made}" if made else f"{url}/"
        if global_option("json"):
            # One line, since a script cannot read to the end while the server runs.
            say(json.dumps({"url": url, "page": page, "token": made}))
            return
        token = made or ("none is needed" if no_auth else f"the one in {_TOKEN_VARIABLE}")
        say(f"Memory page: {page}\nHTTP API:    {url}/api/v1\nOpenAI API:  {url}/v1")
        say(f"Token:       {token}")
        note("Press ctrl+c to stop.")

    with suppress(KeyboardInterrupt):
        server.serve(open_store(), access, host, port, announce)


def _chosen_token() -> str:
    token = os.environ.get(_TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        cause = f"{_TOKEN_VARIABLE} holds characters that a header cannot carry"
        raise InvalidValueError(cause, "Use ASCII letters, digits and punctuation.")
    return token
