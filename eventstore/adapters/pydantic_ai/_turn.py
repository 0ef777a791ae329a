"""`ConversationTurn`: a conversation that is held in a queued turn."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import AgentRunResult
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.conversation import Conversation

from eventstore import AsyncTurn, InvalidInput
from eventstore.adapters.pydantic_ai._recording import Recorder


class ConversationTurn:
    """A conversation that a queued turn holds, as `EventStoreConversations.turn` yields it."""

    conversation: Conversation
    """As it was when the turn began; empty if it is new. Pass it to the run."""
    recorder: AbstractCapability[Any]
    """Pass it in a run's `capabilities` to record the model calls for replay."""
    current_turn: AsyncTurn
    """The store's turn, for `once` and for writes to other streams."""

    def __init__(
        self,
        turn: AsyncTurn,
        conversation: Conversation,
        save: Callable[[Conversation | AgentRunResult[Any]], Awaitable[object]],
    ) -> None:
        self.conversation = conversation
        self.recorder = Recorder(turn)
        self.current_turn = turn
        self._save = save
        self._saved = False

    async def save(self, conversation: Conversation | AgentRunResult[Any]) -> None:
        """Add the conversation's new messages to the turn's commit. Call it once, at the end."""
        if self._saved:
            raise InvalidInput("a turn saves its conversation once; save only the last result")
        if conversation.conversation_id != self.conversation.conversation_id:
            raise InvalidInput("this is another conversation; run with `held.conversation`")
        await self._save(conversation)
        self._saved = True
