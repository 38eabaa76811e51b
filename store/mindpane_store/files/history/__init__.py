"""Versions of files, undo and the trash, across both folders."""
