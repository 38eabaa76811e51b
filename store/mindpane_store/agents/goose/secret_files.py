"""The files in which Goose may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "$XDG_CONFIG_HOME/goose/config.yaml",
        "$XDG_CONFIG_HOME/goose/permission.yaml",
        "$GOOSE_PATH_ROOT/config/config.yaml",
        "$GOOSE_PATH_ROOT/config/permission.yaml",
    ),
    history=(
        "$XDG_CONFIG_HOME/goose/history.txt",
        "$XDG_STATE_HOME/goose/history.txt",
        "$XDG_STATE_HOME/goose/logs/**/*",
    ),
    logins=("$XDG_CONFIG_HOME/goose/secrets.yaml", "$GOOSE_PATH_ROOT/config/secrets.yaml"),
)
