"""The measurements of docs/performance.md. Each module prints its own tables."""
