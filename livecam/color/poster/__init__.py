"""The poster style: smooth shapes in a few clear colours, which favour the machine's paint."""
