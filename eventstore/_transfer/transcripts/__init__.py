"""Imports chat transcripts: text to JSON values, to conversations, to streams."""

from eventstore._transfer.transcripts.conversations import Layout
from eventstore._transfer.transcripts.importing import Outcome, Result, import_transcripts

__all__ = ["Layout", "Outcome", "Result", "import_transcripts"]
