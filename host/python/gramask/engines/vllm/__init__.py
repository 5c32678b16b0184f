"""The vLLM plugin. vLLM has no registry of structured-output backends, so `register` patches it."""

import functools
from importlib import metadata

from ..settings import read_settings, require_version

SUPPORTED_SERIES = "0.36"


@functools.cache
def register() -> None:
    """vLLM calls this in each of its processes. It does nothing unless GRAMASK_BACKEND is set."""
    settings = read_settings()
    if settings is not None:
        require_version("vLLM", metadata.version("vllm"), SUPPORTED_SERIES)
        from .hooks import install

        install(settings)
