"""The figures of docs/accuracy.md. Run the scripts in `scripts.training` first."""
