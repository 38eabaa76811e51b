"""Our own chats and agent runs, in each form that they are stored in."""
