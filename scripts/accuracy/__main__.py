import sys

from scripts.accuracy import (
    clips,
    colors,
    corrections,
    crossings,
    fleets,
    photos,
    poster,
    sightings,
    stills,
    tray,
)

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (
        photos,
        clips,
        stills,
        fleets,
        sightings,
        crossings,
        corrections,
        colors,
        poster,
        tray,
    )
}

for name in sys.argv[1:] or PARTS:
    PARTS[name].measure()
