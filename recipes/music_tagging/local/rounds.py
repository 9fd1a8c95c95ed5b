"""Print the number of training rounds that a settings file asks for."""

import sys

from asm.settings import settings_from

print(settings_from(sys.argv[1]).units.rounds)
