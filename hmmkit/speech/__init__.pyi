from .corpus import Recording as Recording
from .corpus import read_corpus as read_corpus
from .model import SpeechModel as SpeechModel
from .model import load as load
from .settings import Settings as Settings
from .training import train as train
