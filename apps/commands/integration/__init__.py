"""The subcommands of `zapcore integration`. Each has `HELP`, `add_arguments` and `run`."""
