"""Durable consumers of the feed."""

from eventstore._log.subscriptions.shells import AsyncBatch, AsyncSubscription, Batch, Subscription
from eventstore._log.subscriptions.upkeep import SubscriptionInfo, list_subscriptions

__all__ = [
    "AsyncBatch",
    "AsyncSubscription",
    "Batch",
    "Subscription",
    "SubscriptionInfo",
    "list_subscriptions",
]
