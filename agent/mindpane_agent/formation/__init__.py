"""Turn conversations into notes that can be traced to their source, and undone."""

from mindpane_agent.formation.buffer import note_turn

__all__ = ["note_turn"]
