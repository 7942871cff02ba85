"""Check the layers that pyproject.toml lists. The linter has no `python -m` of its own."""

from importlinter.cli import lint_imports

raise SystemExit(lint_imports(no_cache=True))
