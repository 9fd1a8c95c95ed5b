from .common import Command as Command
from .common import Commands as Commands
from .common import finish as finish
from .common import jobs_option as jobs_option
