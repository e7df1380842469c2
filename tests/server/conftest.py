import contextlib

import pytest
from fastapi.testclient import TestClient

from mgc_jax.server.app import create_app
from mgc_jax.server.guards import AccessPolicy
from mgc_jax.server.limits import Limits
from mgc_jax.server.service import ServerConfig
from tests.server import fakes


@pytest.fixture
def detector(tmp_path_factory):
    return fakes.create_detector(tmp_path_factory.mktemp("word-lengths"))


@pytest.fixture
def method(detector):
    return detector.pipeline.method


@pytest.fixture
def exit_stack(method):
    with contextlib.ExitStack() as stack:
        yield stack
        method.resume()


@pytest.fixture
def create_config(tmp_path):
    def create(key="", allowed_hosts=(), **limits):
        policy = AccessPolicy(key, frozenset(allowed_hosts))
        return ServerConfig(tmp_path / "calibrations", policy=policy, limits=Limits(**limits))

    return create


@pytest.fixture
def create_client(detector, create_config, exit_stack):
    """Returns a client of a new application in this process, without a socket."""

    def create(detector=detector, **options):
        app = create_app(detector, create_config(**options))
        return exit_stack.enter_context(TestClient(app, "http://localhost:8000"))

    return create


@pytest.fixture
def client(create_client):
    return create_client()


@pytest.fixture
def start_server(detector, create_config, exit_stack):
    """Starts uvicorn, and returns its URL."""

    def start(detector=detector, **options):
        return exit_stack.enter_context(fakes.run_server(detector, create_config(**options)))

    return start
