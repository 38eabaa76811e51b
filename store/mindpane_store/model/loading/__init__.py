"""What an agent loads when it starts in a folder: the seam that each agent's rules fill."""
