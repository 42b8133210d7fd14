"""The `rfseg` command: one module for each subcommand, with `configure` and `run`.

Each imports what is slow to load inside `run`, so that `--help` answers at once.
"""
