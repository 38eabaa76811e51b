from mindpane.cli.base import command, global_option, open_store, show


@command()
def status() -> None:
    """Show folders, model, servers, background work and health."""
    from mindpane.presentation.status_report import facts, health
    from mindpane_agent.models.config import configured_model

    store = open_store()
    found = facts(store, configured_model(store, global_option("model")))
    found["Health"] = health(store)
    rows = [
        ("" if n else label, line)
        for label, text in found.items()
        for n, line in enumerate(text.split("\n"))
    ]
    show({label.lower().replace(" ", "_"): text for label, text in found.items()}, rows)
