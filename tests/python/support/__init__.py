"""Helpers for the tests of every area."""
