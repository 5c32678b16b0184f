"""Causal attention over a paged cache of [blocks, heads, block size, key and value]."""

import torch
from vllm.v1.attention.backend import AttentionMetadataBuilder, MultipleOf
from vllm.v1.attention.backends.cpu_attn import CPUAttentionBackend, CPUAttentionBackendImpl


class Builder(AttentionMetadataBuilder):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)

    def build(self, common_prefix_len, common_attn_metadata, fast_build=False):
        return common_attn_metadata


class Attention(CPUAttentionBackendImpl):
    def do_kv_cache_update(self, layer, key, value, kv_cache, slot_mapping):
        (tokens,) = torch.where(slot_mapping >= 0)
        slots, size = slot_mapping[tokens], kv_cache.shape[2]
        kv_cache[slots // size, :, slots % size] = torch.cat((key[tokens], value[tokens]), dim=-1)

    def forward(self, layer, query, key, value, kv_cache, attn_metadata, output, **_):
        if attn_metadata is None:
            return output
        starts, size = attn_metadata.query_start_loc.tolist(), kv_cache.shape[2]
        for index, length in enumerate(attn_metadata.seq_lens.tolist()):
            start, end = starts[index : index + 2]
            blocks = kv_cache[attn_metadata.block_table_tensor[index, : -(-length // size)]]
            keys, values = blocks.transpose(0, 1).flatten(1, 2)[None, :, :length].chunk(2, dim=-1)
            visible = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
            queries = query[start:end].transpose(0, 1)[None]
            output[start:end] = torch.nn.functional.scaled_dot_product_attention(
                queries, keys, values, visible, scale=self.scale, enable_gqa=True
            )[0].transpose(0, 1)
        return output


class Backend(CPUAttentionBackend):
    @staticmethod
    def get_supported_kernel_block_sizes(kv_cache_spec=None):
        return [MultipleOf(16)]

    @staticmethod
    def get_impl_cls():
        return Attention

    @staticmethod
    def get_builder_cls():
        return Builder
