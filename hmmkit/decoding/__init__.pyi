from .decoder import Decoder as Decoder
from .decoder import Search as Search
from .path import BestPath as BestPath
from .path import Span as Span
from .path import Spoken as Spoken
