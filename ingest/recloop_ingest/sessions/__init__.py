"""Plays to a dataset."""
