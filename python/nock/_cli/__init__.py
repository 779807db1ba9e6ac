"""The subcommands of `nock`, one in each module. `nock.__main__` lists them."""
