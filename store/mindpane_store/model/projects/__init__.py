"""What binds an agent to a project's folder, and how it is bound to another."""
