"""vLLM's server, on a CPU through the platform plugin in vllm_cpu/."""

import json
import re
import sys
import urllib.request

from client import Server, free_port

ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "GLOO_SOCKET_IFNAME": "lo",
    "TORCHDYNAMO_DISABLE": "1",
    "TRITON_INTERPRET": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
}
# The KV cache holds 256 tokens, so a few long requests preempt each other. Prompts come in chunks.
ARGUMENTS = """--host 127.0.0.1 --enforce-eager --dtype float32 --async-scheduling --max-model-len 128
    --max-num-seqs 8 --max-num-batched-tokens 48 --block-size 16 --num-gpu-blocks-override 17
    --kv-cache-memory-bytes 100000000 --no-enable-prefix-caching --reasoning-parser qwen3
    --enable-auto-tool-choice --tool-call-parser hermes"""
DRAFTS = {"method": "ngram", "num_speculative_tokens": 2, "prompt_lookup_min": 1, "prompt_lookup_max": 2}


class Vllm(Server):
    def __init__(self, folder, backend, has_drafts):
        self._port = free_port()
        super().__init__(self._port, folder / "server.log")
        self.backend, self.has_drafts, self.closes_in_budget = backend, has_drafts, has_drafts

    def serving(self, model):
        command = [sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", str(model), *ARGUMENTS.split()]
        command += ["--port", str(self._port), "--default-chat-template-kwargs", '{"enable_thinking": false}']
        start_method = "fork"  # which saves each process its imports
        if self.has_drafts:
            command += ["--speculative-config", json.dumps(DRAFTS)]
        elif self.backend == "device":
            command += ["--distributed-executor-backend", "mp"]
            start_method = "spawn"  # each process loads the plugin, and tables cross between them
        settings = {
            "GRAMASK_BACKEND": self.backend,
            "GRAMASK_CLOSE_IN_BUDGET": str(int(self.closes_in_budget)),
        }
        return self.running(command, ENVIRONMENT | settings | {"VLLM_WORKER_MULTIPROC_METHOD": start_method})

    def fields(self, ask):
        if ask.kind in (None, "json", "json_object"):
            return {"request_id": ask.name}
        return {"request_id": ask.name, "structured_outputs": {ask.kind: ask.source}}

    def metric(self, name):
        with urllib.request.urlopen(f"{self.url}/metrics") as reply:
            return float(re.search(rf"^vllm:{name}{{.*}} (.*)$", reply.read().decode(), re.MULTILINE)[1])

    def had_host_masks(self, ask):
        return re.search(f"Host masks:.*{ask.name}", self.log()) is not None
