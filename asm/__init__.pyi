from .description import Describer as Describer
from .evaluation.experiment import evaluate as evaluate
from .library import Library as Library
from .settings import Settings as Settings
from .tagger import Tagger as Tagger
from .tagger import load as load
from .timelines import timeline as timeline
from .training import train as train
