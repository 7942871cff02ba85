from .counting import count as count
from .counting import count_files as count_files
from .learn.grouping import group as group
from .learn.training import evaluate as evaluate
from .learn.training import train as train
from .measure.geometry import derived_measures as derived_measures
from .measure.geometry import profile as profile
