"""Models behind HTTP: a running server, or a llama-server that lvwb starts."""

from lvwb_tui.engines.server.launching import start_llama_server
from lvwb_tui.engines.server.opening import open_server, server_models

__all__ = ["open_server", "server_models", "start_llama_server"]
