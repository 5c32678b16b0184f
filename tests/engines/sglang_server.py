"""SGLang's server, on a CPU through the stand-in for its kernels in sglang_cpu/."""

import importlib.util
import json
import os
import sys
import urllib.request
from pathlib import Path

from client import Server, free_port

PROGRAMS = Path(sys.executable).parent
MODELS = Path(importlib.util.find_spec("sglang").origin).parent / "srt/models"
ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "GLOO_SOCKET_IFNAME": "lo",
    "PATH": f"{PROGRAMS}:{os.environ['PATH']}",  # for ninja, which builds the n-gram drafter
    # SGLang would import the code of every model.
    "SGLANG_DISABLED_MODEL_ARCHS": ",".join({path.stem for path in MODELS.iterdir()} - {"llama"}),
    "SGLANG_HOST_IP": "127.0.0.1",
    "SGLANG_USE_CPU_ENGINE": "1",
    "TORCHDYNAMO_DISABLE": "1",
}
ARGUMENTS = """--host 127.0.0.1 --device cpu --attention-backend torch_native --dtype float32
    --context-length 256 --max-total-tokens 2048 --max-running-requests 8 --skip-server-warmup
    --reasoning-parser qwen3 --tool-call-parser qwen"""
SETUPS = {
    "plain": "",
    "drafts": """--speculative-algorithm NGRAM --speculative-num-draft-tokens 4
        --speculative-ngram-max-bfs-breadth 2 --enable-strict-thinking""",
    "llguidance": "--grammar-backend llguidance --constrained-json-disable-any-whitespace",
}


class Sglang(Server):
    def __init__(self, folder, setup):
        self._port = free_port()
        super().__init__(self._port, folder / "server.log")
        self.setup = setup
        self.has_drafts = self.closes_in_budget = setup == "drafts"

    def serving(self, model):
        command = [PROGRAMS / "sglang", "serve", "--model-type", "llm", "--model-path", model]
        command += ["--port", str(self._port), *ARGUMENTS.split(), *SETUPS[self.setup].split()]
        settings = {"GRAMASK_BACKEND": "host", "GRAMASK_CLOSE_IN_BUDGET": str(int(self.closes_in_budget))}
        return self.running(command, ENVIRONMENT | settings)

    def fields(self, ask):
        fields = {"rid": ask.name, "chat_template_kwargs": {"enable_thinking": False}}
        if ask.kind == "regex":
            fields["regex"] = ask.source
        elif ask.kind == "grammar":
            fields["ebnf"] = ask.source
        elif ask.kind == "choice":
            fields["ebnf"] = "root ::= " + " | ".join(map(json.dumps, ask.source))
        elif ask.kind == "structural_tag":
            fields["response_format"] = json.loads(ask.source)
        return fields

    def generate(self, prompt, **parameters):
        """SGLang's own endpoint, whose reply counts the forward passes."""
        body = json.dumps({"text": prompt, "sampling_params": {"temperature": 0} | parameters}).encode()
        request = urllib.request.Request(f"{self.url}/generate", body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=600) as reply:
            return json.load(reply)
