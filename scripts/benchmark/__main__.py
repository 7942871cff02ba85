import sys

from scripts.benchmark import files, live, pca, quantize, scaling, scan

PARTS = {
    part.__name__.rpartition(".")[2]: part for part in (quantize, pca, files, live, scaling, scan)
}

for name in sys.argv[1:] or PARTS:
    PARTS[name].measure()
