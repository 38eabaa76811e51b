import click
from click.shell_completion import get_completion_class

from mindpane.cli.base import command
from mindpane.cli.printing import say
from mindpane_store import Store


def session_ids(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    folders = context.meta.get("mindpane.data_dir"), context.meta.get("mindpane.project")
    store = Store(*folders, on_warning=lambda problem: None)
    return store.catalog.ask(lambda listing: listing.ids(start))[:50]


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a completion script, as in `eval "$(mindpane completion bash)"`."""
    if script := get_completion_class(shell):
        root = click.get_current_context().find_root().command
        say(script(root, {}, "mindpane", "_MINDPANE_COMPLETE").source())
