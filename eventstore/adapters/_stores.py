"""The stores that adapters take."""

from eventstore import AsyncStore, InvalidInput, Store


def async_store(store: Store | AsyncStore) -> AsyncStore:
    """Either kind of store as an `AsyncStore`; `InvalidInput` for anything else, such as a URL."""
    if not isinstance(store, Store | AsyncStore):
        raise InvalidInput(f"expected a Store or an AsyncStore, not a {type(store).__name__}")
    return store.as_async()
