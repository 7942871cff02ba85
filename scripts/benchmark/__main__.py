import sys
from importlib import import_module

PARTS = "quantize", "sweep", "pca", "stills", "tray", "files", "live", "scaling", "scan"

for name in sys.argv[1:] or PARTS:
    import_module(f"scripts.benchmark.{name}").measure()
