"""Decides who may connect, and opens the listening socket. It imports no model code."""

import os
import socket
from collections.abc import Sequence

from mgc_jax.errors import UserError
from mgc_jax.server.guards import AccessPolicy, is_loopback

KEY_VARIABLE = "MGC_API_KEY"
_MIN_KEY_LENGTH = 16
_WILDCARD_LOOPBACKS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def create_access_policy(host: str, allowed_hosts: Sequence[str]) -> AccessPolicy:
    """Requires a key if other machines can connect, directly or through a proxy."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    remote_names = {name.lower() for name in (host, *allowed_hosts) if not is_loopback(name)}
    is_valid_key = len(key) >= _MIN_KEY_LENGTH and key.isascii()
    if (remote_names or key) and not is_valid_key:
        cause = "is invalid" if key else f"is required to serve {min(remote_names)!r}"
        raise UserError(
            f"{KEY_VARIABLE} {cause}. Set it to a secret of at least {_MIN_KEY_LENGTH} ASCII "
            "characters, such as the output of `openssl rand -hex 16`."
        )
    if not is_loopback(host):
        remote_names.add(socket.gethostname().lower())
    return AccessPolicy(key, frozenset(remote_names))


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = os.strerror(code) if (code := getattr(error, "errno", 0) or 0) > 0 else error
        raise UserError(
            f"Cannot listen on --host {host} --port {port}: {cause}. Pass another host or port."
        ) from None
    # Connections inherit this. Without it, a response's body waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def get_local_url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = _WILDCARD_LOOPBACKS.get(address, address)
    return f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"
