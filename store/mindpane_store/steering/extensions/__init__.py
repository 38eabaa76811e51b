"""All that fills an agent's context, and the switches for each part of it."""
