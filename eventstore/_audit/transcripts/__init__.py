"""Imports chat transcripts: bytes to text, to JSON values, to conversations, to streams."""

from eventstore._audit.transcripts.conversations import Layout
from eventstore._audit.transcripts.decoding import Text, decoded
from eventstore._audit.transcripts.importing import Outcome, Result, import_transcripts

__all__ = ["Layout", "Outcome", "Result", "Text", "decoded", "import_transcripts"]
