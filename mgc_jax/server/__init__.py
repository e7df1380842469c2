"""The web app and the HTTP API of `mgc serve`."""
