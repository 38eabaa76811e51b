"""Readers for the formats that several agents share."""
