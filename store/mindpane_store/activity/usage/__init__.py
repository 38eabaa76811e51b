"""Tokens and their cost, for every agent."""
