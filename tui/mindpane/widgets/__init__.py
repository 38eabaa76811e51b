"""Widgets that panes share. Each shows outside text as text, never as markup."""
