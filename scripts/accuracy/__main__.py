import sys

from scripts.accuracy import clips, fleets, moving, photos, stills, visits

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (photos, clips, stills, moving, fleets, visits)
}

for name in sys.argv[1:] or PARTS:
    PARTS[name].measure()
