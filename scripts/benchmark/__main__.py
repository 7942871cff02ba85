import sys

from scripts.benchmark import files, live, pca, quantize, scaling

PARTS = {part.__name__.rpartition(".")[2]: part for part in (quantize, pca, files, live, scaling)}

for name in sys.argv[1:] or PARTS:
    PARTS[name].measure()
