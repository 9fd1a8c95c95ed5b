from .kinds import kind_code as kind_code
from .kinds import kind_name as kind_name
from .labels import Label as Label
from .parameters import ParameterHeader as ParameterHeader
from .parameters import Parameters as Parameters
from .parameters import read_parameter_header as read_parameter_header
from .parameters import read_parameters as read_parameters
from .parameters import write_parameters as write_parameters
