"""Measures Cinnabar beside Redis and Valkey. docs/performance.md has the method."""
