"""This package holds the subcommands of `nock`, which `nock.__main__` lists."""
