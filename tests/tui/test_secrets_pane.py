from support.app import running
from support.files import put
from support.logs import chat, claude_log
from support.secrets import anthropic_key, github_token, holding


async def test_a_finding_is_dismissed_or_erased_and_a_synced_hook_is_asked_about(store, home):
    key, token = anthropic_key(), github_token()
    log = claude_log(home, "theirs", "Hello", "Hi", f"Use {key}")
    store.sources.add("claude", keep=False)
    async with running(store) as ui:
        await ui.open("secrets")
        await ui.sees("anthropic-api-key", "1 place · sent", "Rotate it", "Hello, message 3")
        assert key[10:20] not in ui.screen
        await ui.press("d")
        await ui.sees("no undo", "Out of reach", "Include other agents' files")
        await ui.press("ctrl+t")
        await ui.sees("claude log", "Leave other agents' files")
        assert key in log.read_text()
        await ui.press("ctrl+y")
        await ui.sees("No secrets found")
        assert not holding(key, home)

        chat(store.data_dir, "ours", f"Try {token}")
        await ui.sees("github-pat", "mindpane · Try ")
        assert token[10:20] not in ui.screen
        await ui.act("m")
        await ui.sees("No secrets found")
        await ui.press("w")
        await ui.sees("github-pat", " · dismissed")  # The daily backup may be a second place.

        hooks = [{"id": "synced", "command": "echo hello"}]
        put(store.settings.path, {"items": [{"key": "hooks", "value": hooks}]})
        await ui.is_told("Waiting for your approval: the hook 'synced'")
        await ui.enter("/hooks approve")
        await ui.sees("Run the hook 'synced'?", "echo hello")
        await ui.press("ctrl+y")
        await ui.sees("0 runs")
        assert store.settings.approvals.has(*store.settings.commands())
