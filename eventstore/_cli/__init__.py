"""The command line."""

from eventstore._cli.app import main

__all__ = ["main"]
