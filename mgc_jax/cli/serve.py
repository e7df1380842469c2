"""Start the web app and the HTTP API on this machine."""

import argparse
import os
import sys
import threading
from pathlib import Path

from mgc_jax.cli import arguments as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="DIR", help=shared.MODEL_HELP)
    shared.add_method_file_argument(parser)
    shared.add_scoring_arguments(parser)
    shared.add_full_depth_argument(parser)
    add("--host", default="127.0.0.1", help="default: 127.0.0.1; beyond loopback, set MGC_API_KEY")
    add("--port", type=int, default=8000, help="default: 8000; 0 takes any free port")
    add(
        "--allowed-host",
        dest="allowed_hosts",
        action="append",
        default=[],
        metavar="NAME",
        help="a further name by which clients reach the server; repeatable",
    )
    add(
        "--calibration-directory",
        type=Path,
        metavar="DIR",
        help="where the page saves calibrations; default: in the user's data directory",
    )
    add("--no-browser", action="store_true", help="do not open the page")


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.evaluation.calibration import get_required_text_count
    from mgc_jax.server.listener import create_access_policy, get_local_url, open_listener

    # These fail in a moment, and loading the model takes seconds.
    get_required_text_count(arguments.fpr)
    policy = create_access_policy(arguments.host, arguments.allowed_hosts)
    with open_listener(arguments.host, arguments.port) as listener:
        print("Loading the model...", file=sys.stderr)
        shared.initialise_runtime(arguments)
        from mgc_jax.detector import Detector
        from mgc_jax.server import runner
        from mgc_jax.server.service import ServerConfig

        detector = Detector.load(arguments.model, arguments.precision, arguments.full_depth)
        runner.warm_up(detector)
        directory = arguments.calibration_directory or _get_default_calibration_directory()
        server = runner.create_server(detector, ServerConfig(directory, arguments.fpr, policy))
        url = get_local_url(listener)
        print(f"Serving on {url} (the API is at {url}docs). Press Ctrl-C to stop.", flush=True)
        if not arguments.no_browser:
            _open_browser(url)
        runner.run_server(server, listener)


def _get_default_calibration_directory() -> Path:
    import platformdirs

    return platformdirs.user_data_path("mgc_jax") / "calibrations"


def _open_browser(url: str) -> None:
    """Does nothing without a display, where a text browser would take over the terminal."""
    import webbrowser

    variables = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    if sys.platform in ("darwin", "win32") or any(map(os.environ.get, variables)):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # it can block
