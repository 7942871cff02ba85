"""onnxruntime, without its telemetry."""

import os
from pathlib import Path
from typing import Any


def open_session(graph: Path | bytes, keep_memory: bool = True, threads: int = 1) -> Any:
    """Without `keep_memory`, working memory goes back to the system after each run. Most networks
    run beside a decoder and an encoder, and so on one thread."""
    # It is read once, on import. Otherwise a device id and events are stored and uploaded.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For Windows' own tracing, and an earlier import.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = options.enable_mem_pattern = keep_memory
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
