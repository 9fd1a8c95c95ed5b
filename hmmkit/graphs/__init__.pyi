from .compile import compile_network as compile_network
from .graph import Graph as Graph
from .network import Network as Network
from .simple import loop_graph as loop_graph
from .simple import transcript_graph as transcript_graph
