from support.api import CONTEXT, MEMORY, serving
from support.app import running


async def test_a_put_shows_in_a_running_app(store):
    with serving() as served, served.http() as http:
        async with running(store) as app:
            for pane, route, text in [
                ("memory", MEMORY, "Deploys need the VPN"),
                ("context", CONTEXT, "Answer in haiku"),
            ]:
                await app.open(pane)
                http.put(route, json={"content": text})
                await app.sees(text)
