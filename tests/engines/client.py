"""Starts an engine's OpenAI server on loopback with a small real model, and asks it for outputs."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import jsonschema
import openai
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 900
QUIET = {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
MARKUP = {
    "<repo_name>": "<think>",
    "<reponame>": "</think>",
    "<file_sep>": "<tool_call>",
    "<filename>": "</tool_call>",
}
TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n{% if enable_thinking %}<think>{% endif %}"
)


def model_folder(folder):
    """The model, with a short chat template, and four unused tokens renamed to Qwen3's markup."""
    source = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    (folder / "model.safetensors").symlink_to(source / "model.safetensors")
    for name in ("config.json", "generation_config.json"):
        shutil.copyfile(source / name, folder / name)
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    for token in tokenizer["added_tokens"]:
        if name := MARKUP.get(token["content"]):
            tokenizer["model"]["vocab"][name] = tokenizer["model"]["vocab"].pop(token["content"])
            token.update(content=name, special=False)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config | {"chat_template": TEMPLATE}))
    return folder


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@dataclass
class Ask:
    """A request. `valid` is a regex for the whole text of a grammar or a tag."""

    kind: str | None = None
    source: object = None
    valid: str | None = None
    prompt: str = "Describe a cat."
    body: dict = field(default_factory=dict)
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def check(self, text):
        if self.kind == "json":
            jsonschema.validate(json.loads(text), self.source)
        elif self.kind == "json_object":
            assert isinstance(json.loads(text), dict)
        elif self.kind == "choice":
            assert text in self.source
        elif self.kind:
            assert re.fullmatch(self.valid or self.source, text, re.DOTALL), text


@dataclass
class Output:
    text: str = ""
    reasoning: str = ""
    finish_reason: str | None = None


class Server:
    """A subclass has `fields(ask)`, the engine's own fields for a constraint and a request's ID."""

    def __init__(self, port, log_path):
        self.url, self._log_path = f"http://127.0.0.1:{port}", log_path
        # With no retries, a kept connection that the server has just closed would fail a test.
        self.client = openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key="none",
            max_retries=0,
            timeout=600,
            default_headers={"Connection": "close"},
        )

    @contextlib.contextmanager
    def running(self, command, environment):
        with open(self._log_path, "w") as log:
            process = subprocess.Popen(
                command, env=os.environ | QUIET | environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            self._wait_for(process)
            yield self
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _wait_for(self, process):
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(openai.APIConnectionError):
                self.model = self.client.models.list().data[0].id
                return
            time.sleep(0.5)
        raise RuntimeError(f"the server did not start:\n{self.log()[-6000:]}")

    def log(self):
        return self._log_path.read_text(errors="replace")

    def fell_back(self, ask):
        return re.search(f"Gramask leaves request .*{ask.name}", self.log()) is not None

    def send(self, ask, stream=False):
        body = {"max_tokens": 64, "temperature": 0} | self.fields(ask) | ask.body
        if ask.kind == "json":
            schema = {"name": "output", "schema": ask.source}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif ask.kind == "json_object":
            body["response_format"] = {"type": "json_object"}
        messages = [{"role": "user", "content": ask.prompt}]
        return self.client.chat.completions.create(
            model=self.model, messages=messages, stream=stream, extra_body=body
        )

    def outputs(self, ask, stream=False, may_be_cut=False):
        """One for each choice. Each has ended by itself and is valid, unless it is free or may be cut off."""
        outputs = [Output() for _ in range(ask.body.get("n", 1))]
        for reply in self.send(ask, stream=True) if stream else [self.send(ask)]:
            for choice in reply.choices:
                output, message = outputs[choice.index], choice.delta if stream else choice.message
                extra = message.model_extra
                output.text += message.content or ""
                output.reasoning += extra.get("reasoning") or extra.get("reasoning_content") or ""
                output.finish_reason = choice.finish_reason or output.finish_reason
        for output in outputs:
            assert output.finish_reason in (
                ("stop", "length") if may_be_cut or not ask.kind else ("stop",)
            ), output
            if output.finish_reason == "stop":
                ask.check(output.text)
        return outputs

    def together(self, asks, **keywords):
        """Sends them all at once, so that they share batches."""
        with ThreadPoolExecutor(len(asks)) as pool:
            return list(pool.map(lambda ask: self.outputs(ask, **keywords), asks))
