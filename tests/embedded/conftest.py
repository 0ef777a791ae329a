import shutil
import tempfile
from pathlib import Path

import pytest

from eventstore._embedded import EmbeddedServer
from eventstore._embedded.folder import short_temporary_folder
from tests.embedded.clients import Client, Machine


@pytest.fixture(scope="session")
def existing(tmp_path_factory):
    """A data folder with a stopped cluster, shared because initdb is slow."""
    path = tmp_path_factory.mktemp("embedded")
    EmbeddedServer.attach(path).detach()
    return path


@pytest.fixture
def public():
    """A folder that every user can enter, unlike pytest's."""
    path = Path(tempfile.mkdtemp(dir=short_temporary_folder()))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def new_client():
    clients = []

    def start(machine=None):
        clients.append(Client(machine or Machine()))
        return clients[-1]

    yield start
    for client in clients:
        client.kill()
