"""Adapters for inference engines, and what they share. docs/engines.md is the manual."""
