"""A capability that records each model call of a run in a turn."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from eventstore import AsyncTurn, Context
from eventstore.adapters._json import settings_form
from eventstore.adapters.pydantic_ai._layout import messages_json


@dataclass
class Recorder(AbstractCapability[Any]):
    """Wraps the model innermost, where other capabilities have had their say."""

    turn: AsyncTurn

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_model(self, model: Model) -> Model:
        return _RecordingModel(model, self.turn)


class _RecordingModel(WrapperModel):
    def __init__(self, wrapped: Model, turn: AsyncTurn) -> None:
        super().__init__(wrapped)
        self._turn = turn

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        context = self._record(messages, model_settings, model_request_parameters)
        response = await super().request(messages, model_settings, model_request_parameters)
        self._record_reply(response, context)
        return response

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        call = messages, model_settings, model_request_parameters
        context = self._record(*call)
        async with super().request_stream(*call, run_context) as stream:
            try:
                yield stream
            finally:  # What came before a cut is paid for too.
                self._record_reply(stream.get(), context)

    def _record(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings | None,
        parameters: ModelRequestParameters,
    ) -> Context:
        given = {k: v for k, v in settings_form(parameters).items() if v not in (None, [], {})}
        return self._turn.record(
            messages_json(messages),
            model=self.model_name,
            tools=given.pop("function_tools", []),
            model_settings=settings_form(settings or {}),
            **given,
        )

    def _record_reply(self, response: ModelResponse, context: Context) -> None:
        self._turn.record_reply(
            messages_json([response]),
            to=context,
            model=response.model_name or self.model_name,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            finish_reason=response.finish_reason,
            cache_read_tokens=response.usage.cache_read_tokens,
            cache_write_tokens=response.usage.cache_write_tokens,
            reasoning_tokens=response.usage.output_reasoning_tokens,
        )
