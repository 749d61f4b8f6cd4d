"""Electrical machines and their supply."""
