"""Where VS Code and the editors made from it keep their state."""

_BASES = "$XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support"
# For patterns of secret files: the folder of desktop apps' settings, on either system.
APP_SETTINGS = "{$XDG_CONFIG_HOME,~/Library/Application Support}"
_EDITORS = "Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"
_SERVERS = "~/.vscode-server/data", "~/.cursor-server/data"


def user_folders(editor: str) -> tuple[str, ...]:
    return tuple(f"{base}/{editor}/User" for base in _BASES)


def extension_folders(extension: str) -> tuple[str, ...]:
    local = (folder for editor in _EDITORS for folder in user_folders(editor))
    remote = (f"{server}/User" for server in _SERVERS)
    return tuple(f"{folder}/globalStorage/{extension}" for folder in (*local, *remote))
