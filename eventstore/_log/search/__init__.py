"""Search over live fragments, by words and by meaning."""

from eventstore._log.search.ranking import Hit, SearchBy, search, update_search_index
from eventstore._log.search.vectors import Embedder

__all__ = ["Embedder", "Hit", "SearchBy", "search", "update_search_index"]
