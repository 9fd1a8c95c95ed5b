from . import decoding as decoding
from . import features as features
from . import formats as formats
from . import graphs as graphs
from . import models as models
from . import training as training
from .errors import HmmkitError as HmmkitError
from .errors import NoPathError as NoPathError
