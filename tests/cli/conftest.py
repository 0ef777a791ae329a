import io
import json
import sys
from typing import NamedTuple

import pytest

from eventstore._cli import main
from tests.cli.exchanges import said


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Device(io.TextIOWrapper):
    """A standard stream that is strict about its encoding, and may claim to be a terminal."""

    def __init__(self, data=b"", *, terminal=False, encoding="utf-8"):
        super().__init__(io.BytesIO(data), encoding=encoding, newline="")
        self.terminal = terminal

    def isatty(self):
        return self.terminal

    def text(self):
        self.flush()
        return self.buffer.getvalue().decode(self.encoding)


def run_main(*argv, stdin=b"", terminal=False, encoding="utf-8"):
    out, err = (Device(terminal=terminal, encoding=encoding) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TERM", "xterm")
        patch.setenv("COLUMNS", "80")
        patch.delenv("NO_COLOR", raising=False)
        patch.setattr(sys, "stdin", Device(stdin, terminal=terminal))
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        status = main([str(argument) for argument in argv])
    return Ran(status, out.text(), err.text())


@pytest.fixture
def flags(options):
    url, schema, tenant = options["url_or_engine"], options["schema"], options["tenant"]
    return ["--url", url, "--schema", schema, "--tenant", tenant]


@pytest.fixture
def cli(flags):
    """Runs a command in this process, on the tenant of the `store` fixture."""
    return lambda *argv, **devices: run_main(*flags, *argv, **devices)


@pytest.fixture
def context_of(cli, store):
    def assembled(data):
        data = data if isinstance(data, bytes) else json.dumps(data, indent=1).encode()
        ran = cli("import", "-", stdin=data)
        assert (ran.status, ran.err) == (0, "")
        assert "1 unchanged" in cli("import", "-", stdin=data).out
        (stream,) = store.streams()
        with store.turn(stream.name) as turn:
            return turn.assemble()

    return assembled


@pytest.fixture
def request_of(context_of):
    return lambda data: said(context_of(data).openai("chat")["messages"])
