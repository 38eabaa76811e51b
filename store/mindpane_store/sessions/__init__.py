"""Chats and agent runs, in each form that their owners write."""
