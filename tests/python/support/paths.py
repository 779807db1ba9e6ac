"""Where the checkout and its Python tests are."""

from pathlib import Path

TESTS = Path(__file__).parents[1]
ROOT = TESTS.parents[1]
