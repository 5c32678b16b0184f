"""Where the plugin enters each of vLLM's processes: the front end, the engine core and the workers."""

from typing import Any

import msgspec
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams, check_json_nesting
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.worker.worker_base import WorkerWrapperBase

from ..settings import Settings
from .manager import Manager
from .patching import around
from .worker import attach


def verify(original: Any, params: Any, model: Any, speculation: Any, config: Any, tokenizer: Any) -> None:
    """vLLM's backends check a constraint only once Gramask has refused it. They lack features that it has,
    and their check takes longer than its compile."""
    constraint = params.structured_outputs
    if constraint is not None and tokenizer is not None and not model.is_diffusion:
        check_json_nesting(constraint.json)
        check_json_nesting(constraint.structural_tag, structural_tag=True)
        constraint.__post_init__()
        try:
            msgspec.msgpack.encode(constraint)  # as it will go to the engine core
        except (UnicodeError, OverflowError) as error:
            raise VLLMValidationError(f"Invalid structured outputs: {error}") from None
        config = None
    original(params, model, speculation, config, tokenizer)


def _init_device(original: Any, wrapper: Any, settings: Settings) -> None:
    original(wrapper)
    attach(wrapper.worker.model_runner, settings)


def install(settings: Settings) -> None:
    around(SamplingParams, "verify", verify)
    Manager.settings = settings
    StructuredOutputManager.__new__ = lambda *_, **__: object.__new__(Manager)
    if settings.on_device:
        around(
            WorkerWrapperBase, "init_device", lambda original, self: _init_device(original, self, settings)
        )
