"""Runs the application under uvicorn."""

import logging
import socket

import uvicorn

from mgc_jax.detector import Detector
from mgc_jax.server.app import create_app
from mgc_jax.server.check_routes import EXAMPLE_DIRECTORY
from mgc_jax.server.service import ServerConfig

_SHUTDOWN_TIMEOUT_SECONDS = 2


def warm_up(detector: Detector) -> None:
    """Loads the parameters onto the device, so that a missing download fails before any request."""
    detector.score((EXAMPLE_DIRECTORY / "prompt.txt").read_text("utf-8"))


def create_server(detector: Detector, config: ServerConfig) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            create_app(detector, config),
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
    )


def run_server(server: uvicorn.Server, listener: socket.socket) -> None:
    """Serves until a signal, with all logging off: the readers' libraries quote what they read."""
    logging.disable()
    logging.captureWarnings(True)
    try:
        server.run([listener])
    finally:
        logging.captureWarnings(False)
        logging.disable(logging.NOTSET)
