from .mixtures import Mixtures as Mixtures
from .model_set import ModelSet as ModelSet
from .transitions import Transitions as Transitions
from .transitions import left_to_right as left_to_right
