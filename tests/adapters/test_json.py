"""Whatever a framework puts in a request can be recorded, but for its credentials."""

import pytest
from agents import ModelSettings
from pydantic import BaseModel

from eventstore.adapters.openai_agents import EventStoreSession
from tests.adapters.test_openai_runs import agent_of, echo


class Opaque:
    pass


class Schemaless(BaseModel, arbitrary_types_allowed=True):
    member: Opaque


class File(BaseModel):
    data: bytes
    name: str | None = None


CYCLE = {"n": 1}
CYCLE["members"] = [CYCLE, CYCLE]


async def recorded(store, extra_args):
    agent, session = agent_of(echo), EventStoreSession("s", store, record_requests=True)
    agent.model_settings = ModelSettings(temperature=0.5, extra_args=extra_args)
    await session.run(agent, "a")
    (turn,) = await store.turns(session.stream)
    request = (await store.replay(turn.id)).request
    assert request["temperature"] == 0.5
    return request["extra_args"]


@pytest.mark.parametrize(
    ("value", "form"),
    [
        (b"\xff", "_w=="),
        (File(data=b"\xff"), {"data": "_w=="}),
        ({"\ud83d": 1}, {"\ud83d": 1}),
        (Schemaless, "<Schemaless>"),
        (CYCLE, {"n": 1, "members": ["<dict>", "<dict>"]}),
    ],
    ids=["bytes", "bytes in a model", "half an emoji", "no schema", "cycle"],
)
async def test_a_setting_that_has_no_json_form_does_not_fail_the_run(astore, value, form):
    assert await recorded(astore, {"odd": value, "seed": 7}) == {"odd": form, "seed": 7}


async def test_credentials_are_left_out_under_any_providers_name(astore):
    names = "api_key openai_api_key apiKey X-Api-Key Authorization azure_ad_token client_secret"
    names += " aws_secret_access_key aws_session_token vertex_credentials password"
    names += " hf_token token private_key subscription_key HF_TOKEN accessToken APIKey github_pat"
    names += " aws_access_key_id auth cookies default_headers connection_string"
    schema = {"properties": {"password": {}}, "$defs": {"Credentials": {}}}
    kept = {"max_tokens": 9, "eos_token": "</s>", "prompt_cache_key": "k", "schema": schema}
    kept |= {"maxOutputTokens": 9, "output_key": "k", "author": "a", "compat": True, "top_k": 3}
    assert await recorded(astore, dict.fromkeys(names.split(), "secret") | kept) == kept
