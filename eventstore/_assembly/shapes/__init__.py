"""The shapes that stored messages have, for assembly and import alike.

Three shapes are native, since they are the providers' own: OpenAI chat, OpenAI Responses and
Anthropic. Any other is one module here that translates it to the chat shape; see `Shape`.
"""

from eventstore._assembly.shapes.base import Shape, Unreadable, listed, type_of
from eventstore._assembly.shapes.registry import shape_of, translated

__all__ = ["Shape", "Unreadable", "listed", "shape_of", "translated", "type_of"]
