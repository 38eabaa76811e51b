"""A Construct folder. It is laid out as Polyclaw's is, and has no usual place."""

from mindpane_store.agents.polyclaw.sessions import PolyclawSource


class ConstructSource(PolyclawSource):
    deletes_after_days = None
