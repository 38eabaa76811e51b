"""Runs a real agent, with a scratch home, against the scripted model."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from agents.model import Call
from support.files import put

SECONDS = 90


@dataclass(frozen=True)
class Setup:
    """`{url}` stands for the model's address, and `{prompt}` for the prompt."""

    ask: list  # The arguments that answer one prompt, with tools allowed, and then exit.
    shell: tuple  # The shell tool, and the argument that holds its command.
    variables: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)  # JSON in the home folder.


_CODEX = (
    'model="gpt-5"',
    'model_provider="scripted"',
    'model_providers.scripted={name="Scripted",base_url="{url}/v1"}',
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    "features.daemon_auto_start=false",  # It would outlive the test.
)
_QUIET_GEMINI = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}
_OPENCODE = {
    "model": "scripted/gpt-4.1",
    "autoupdate": False,
    "share": "disabled",
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "{url}/v1", "apiKey": "scripted"},
            "models": {"gpt-4.1": {}},
        }
    },
}
_PI = {
    "baseUrl": "{url}/v1",
    "api": "openai-completions",
    "apiKey": "scripted",
    "models": [{"id": "gpt-4.1"}],
}
SETUPS = {
    "claude": Setup(
        ["-p", "{prompt}", "--allowedTools", "Bash,Edit,Write,Read,Agent"],
        ("Bash", "command"),
        {
            "ANTHROPIC_BASE_URL": "{url}",
            "ANTHROPIC_API_KEY": "scripted",
            "ANTHROPIC_MODEL": "claude-sonnet-4-5",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
    ),
    "codex": Setup(
        [
            "--skip-git-repo-check",
            "--dangerously-bypass-approvals-and-sandbox",
            # As flags, so that config.toml is left to the test.
            *(word for setting in _CODEX for word in ("-c", setting)),
            "{prompt}",
        ],
        ("exec_command", "cmd"),
    ),
    "copilot": Setup(
        ["--allow-all", "-p", "{prompt}"],
        ("bash", "command"),
        {
            "COPILOT_PROVIDER_BASE_URL": "{url}/v1",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        },
    ),
    "gemini": Setup(
        ["-m", "gemini-2.5-flash", "--yolo", "-p", "{prompt}"],
        ("run_shell_command", "command"),
        {
            "GOOGLE_GEMINI_BASE_URL": "{url}",
            "GEMINI_API_KEY": "scripted",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        {
            ".gemini/settings.json": _QUIET_GEMINI
            | {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        },
    ),
    "opencode": Setup(
        ["{prompt}"],
        ("bash", "command"),
        {"OPENCODE_CONFIG_CONTENT": json.dumps(_OPENCODE), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        | {"npm_config_offline": "true"},  # With a plugin, it would wait for all of npm's retries.
    ),
    "pi": Setup(
        ["--model", "scripted/gpt-4.1", "-p", "{prompt}"],
        ("bash", "command"),
        {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        {".pi/agent/models.json": {"providers": {"scripted": _PI}}},
    ),
    "qwen": Setup(
        ["--auth-type", "openai", "--yolo", "-p", "{prompt}"],
        ("run_shell_command", "command"),
        {
            "OPENAI_BASE_URL": "{url}/v1",
            "OPENAI_API_KEY": "scripted",
            "OPENAI_MODEL": "gpt-4.1",
            "QWEN_CODE_LEGACY_MCP_BLOCKING": "1",
        },
        {".qwen/settings.json": _QUIET_GEMINI | {"memory": {"enableManagedAutoMemory": False}}},
    ),
}
KINDS = [kind for kind in SETUPS if kind != "copilot"]  # Only its sessions are checked.
WITHOUT_A_SCREEN = {"codex": ["exec"], "opencode": ["run"]}


class Agent:
    def __init__(self, kind, model, home, project):
        self.kind, self.model, self.home, self.project = kind, model, home, project
        self._setup = SETUPS[kind]
        self.variables = {name: self._fill(text) for name, text in self._setup.variables.items()}
        for name, settings in self._setup.files.items():
            self.configure(name, json.loads(self._fill(json.dumps(settings))))

    def configure(self, path, settings):
        """Merge `settings` into a JSON file. A relative path is in the home folder."""
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        before = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(_merged(before, settings), indent=2))

    def run(self, *arguments, cwd=None, env=None, check=True):
        """Run the agent's program, as in `run("mcp", "list")`. `stdout` has its errors too."""
        cwd = Path(cwd or self.project)
        done = subprocess.run(
            [self.kind, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {"PWD": str(cwd)} | self.variables | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=SECONDS,
        )
        assert not (check and done.returncode), done.stdout
        return done

    def ask(self, prompt, *replies, arguments=(), **how):
        """Hold one turn in which the model gives `replies`, and return the turn's requests."""
        self.model.say(*replies)
        before = len(self.model.requests)
        asking = [self._fill(word).replace("{prompt}", prompt) for word in self._setup.ask]
        done = self.run(*WITHOUT_A_SCREEN.get(self.kind, []), *arguments, *asking, **how)
        assert not self.model.replies and self.model.requests[before:], done.stdout
        return self.model.requests[before:]

    def shell(self, command):
        """A reply that calls this agent's shell tool."""
        name, argument = self._setup.shell
        if self.kind == "qwen":  # It can miss the output of a command that ends at once.
            command = f"sleep 0.3; {command}"
        described = {} if self.kind in ("codex", "pi") else {"description": "Run a command"}
        return Call(name, {argument: command} | described)

    def first_request(self, **how):
        """All the text that the agent sends before it has been told anything."""
        return self.ask("Hello", **how)[0].text

    def resume(self, command, prompt, *replies, **how):
        """Hold a turn in the session that `command`, the agent's program and arguments, reopens."""
        assert command[0] == self.kind
        return self.ask(prompt, *replies, arguments=command[1:], **how)

    def call_mcp_tool(self, server, tool, arguments, **how):
        """Have the model call a configured server's tool. Returns the request with its result."""
        call, flags = Call(tool, arguments), []
        if self.kind == "claude":
            call.name, flags = f"mcp__{server}__{tool}", ["--allowedTools", f"mcp__{server}"]
        elif self.kind == "codex":  # Or it would not wait for the server to start.
            flags = ["-c", f"mcp_servers.{server}.required=true"]
        elif self.kind == "qwen":
            call = Call("tool_call", {"name": f"mcp__{server}__{tool}", "arguments": arguments})
        return self.ask("Use the tool", call, "Done.", arguments=flags, **how)[-1]

    def skip_first_questions(self):
        """Settle all that the agent would ask in a terminal, where it is given no flags."""
        project = str(self.project)
        if self.kind == "claude":
            settled = {
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": ["scripted"]},
                "projects": {project: {"hasTrustDialogAccepted": True}},
            }
            self.configure(".claude.json", settled)
        elif self.kind == "codex":
            trust = f'projects."{project}".trust_level="trusted"'
            put(self.home / ".codex/config.toml", self._fill("\n".join([*_CODEX, trust])))
        elif self.kind == "gemini":
            self.configure(".gemini/settings.json", {"model": {"name": "gemini-2.5-flash"}})

    def _fill(self, text):
        return text.replace("{url}", self.model.url)


def _merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
