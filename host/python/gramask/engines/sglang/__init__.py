"""The SGLang plugin."""

from importlib import metadata

from ..settings import read_settings, require_version

SUPPORTED_SERIES = "1.0"


def register() -> None:
    """SGLang calls this in each of its processes. It does nothing unless GRAMASK_BACKEND is set."""
    try:
        settings = read_settings()
        if settings is not None:
            require_version("SGLang", metadata.version("sglang"), SUPPORTED_SERIES)
            from .hooks import install

            install(settings)
    except Exception as error:
        # SGLang would log any other exception, and serve without the plugin.
        raise SystemExit(f"Gramask can't start: {error}") from error
