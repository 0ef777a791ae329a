"""Each framework's counts of tokens, as the provider meant them."""

import agents
import pytest
from agents.usage import InputTokensDetails, OutputTokensDetails
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from eventstore import Usage
from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.langgraph import EventStoreSaver
from eventstore.adapters.openai_agents import EventStoreSession
from tests.adapters import test_adk_runs as adk
from tests.adapters.test_openai_calls import ScriptedModel, answer
from tests.adapters.test_pydantic_ai_runs import chats, plain  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # ADK's, of its own.

COUNTED = Usage(100, 20, cache_read_tokens=60, cache_write_tokens=30, reasoning_tokens=15)


@pytest.mark.parametrize(
    "counts",
    [
        {"prompt_token_count": 100, "candidates_token_count": 20},
        {"prompt_token_count": 90, "tool_use_prompt_token_count": 10, "candidates_token_count": 5},
    ],
    ids=["OpenAI", "Gemini"],
)
async def test_adk(astore, counts):
    usage = types.GenerateContentResponseUsageMetadata(
        **counts, thoughts_token_count=15, cached_content_token_count=60, total_token_count=120
    )

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            for said in "Well,", "yes.":  # Each has the usage up to then.
                reply = LlmResponse(content=types.ModelContent(said), usage_metadata=usage)
                yield reply.model_copy(update={"cache_creation_token_count": 30})

    runner = adk.runner_of(
        EventStoreSessionService(astore), LlmAgent(name="a", model=Model(model="m"))
    )
    turn = await adk.queued(runner, "Hi")
    assert (await astore.turns(turn.stream))[-1].usage == COUNTED


async def test_agents_sdk(astore):
    model = ScriptedModel([answer("Yes.")])
    model.set_default_usage(
        agents.Usage(
            input_tokens=100,
            output_tokens=20,
            input_tokens_details=InputTokensDetails(cached_tokens=60, cache_write_tokens=30),
            output_tokens_details=OutputTokensDetails(reasoning_tokens=15),
        )
    )
    session = EventStoreSession("s", astore, record_requests=True)
    config = agents.RunConfig(tracing_disabled=True)
    await session.run(agents.Agent("a", model=model), "Hi", run_config=config)
    assert (await astore.turns(session.stream))[-1].usage == COUNTED


async def test_pydantic_ai(astore, chats):  # noqa: F811
    cached = {"cache_read_tokens": 60, "cache_write_tokens": 30}
    usage = RequestUsage(input_tokens=100, output_tokens=20, output_reasoning_tokens=15, **cached)
    model = FunctionModel(lambda *_: ModelResponse([TextPart("Yes.")], usage=usage))
    await plain(chats, Agent(model), "Hi")
    assert (await astore.turns(chats.stream("c")))[-1].usage == COUNTED


@pytest.mark.parametrize(
    "details",
    [
        {"cache_read": 60, "cache_creation": 30},
        {"flex_cache_read": 60, "cache_creation": 0, "ephemeral_1h_input_tokens": 30},
    ],
)
def test_langchain(store, details):
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage |= {"input_token_details": details, "output_token_details": {"reasoning": 15}}
    model = GenericFakeChatModel(messages=iter([AIMessage("Yes.", usage_metadata=usage)]))
    config = {"callbacks": [EventStoreSaver(store).recorder()], "metadata": {"thread_id": "t"}}
    model.invoke("Hi", config)
    assert store.turns("langgraph/t")[-1].usage == COUNTED
