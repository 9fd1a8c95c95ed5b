"""Building and measuring graphs."""

from typing import NamedTuple

from hmmkit.arrays import NONE, Bools, Floats, Ints
from hmmkit.kernels.frontier import Arcs
from hmmkit.kernels.jit import helper, kernel


class Links(NamedTuple):
    sources: Ints
    targets: Ints
    units: Ints  # NONE for a link that takes no time
    weights: Floats


class Topologies(NamedTuple):
    """The HMMs of a model set, and the moves that their matrices allow other than self-loops."""

    hmm_of_unit: Ints
    offsets: Ints
    states: Ints
    transition_of: Ints
    matrix_offsets: Ints
    moves: Ints  # indices of transition parameters, in rising order
    move_offsets: Ints  # (matrices + 1,)
    entries: Ints  # (matrices,): how many moves leave the entry state
    is_tee: Bools  # (matrices,)


class Layout(NamedTuple):
    """A Graph's arrays, to be filled."""

    states: Ints
    loops: Ints
    offsets: Ints
    targets: Ints
    transitions: Ints
    weights: Floats
    links: Ints


@helper
def _set_arc(graph: Layout, arc: int, target: int, transition: int, weight: float, link: int) -> None:
    graph.targets[arc], graph.transitions[arc] = target, transition
    graph.weights[arc], graph.links[arc] = weight, link


@kernel
def measure(links: Links, models: Topologies, leaving: Ints, instant: Bools) -> tuple[int, int, bool]:
    """Count each junction's arcs in `leaving`, and mark the links that can be taken in no time.

    Returns the numbers of emitting nodes and of arcs, and whether the junctions rise along every marked link.
    """
    nodes, arcs, rising = 0, 0, True
    for link in range(len(links.units)):
        source, target, entries, inner = links.sources[link], links.targets[link], 1, 0
        instant[link] = True
        if links.units[link] != NONE:
            hmm = models.hmm_of_unit[links.units[link]]
            matrix = models.transition_of[hmm]
            inner = models.move_offsets[matrix + 1] - models.move_offsets[matrix] - models.entries[matrix]
            entries = models.entries[matrix] - (models.is_tee[matrix] and source == target)
            instant[link] = models.is_tee[matrix] and source != target
            nodes += models.offsets[hmm + 1] - models.offsets[hmm]
        leaving[source] += entries
        arcs += entries + inner
        rising &= source < target or not instant[link]
    return int(nodes), int(arcs), rising


@kernel
def expand(links: Links, models: Topologies, next_arc: Ints, graph: Layout) -> int:
    """Put each link's HMM in its place. `next_arc` is where each junction's arcs start, and where they end."""
    node, arc = len(next_arc) - 1, next_arc[-1]
    for link in range(len(links.units)):
        source, target, weight = links.sources[link], links.targets[link], links.weights[link]
        if links.units[link] == NONE:
            _set_arc(graph, next_arc[source], target, NONE, weight, link)
            next_arc[source] += 1
            continue
        hmm = models.hmm_of_unit[links.units[link]]
        matrix, size = models.transition_of[hmm], models.offsets[hmm + 1] - models.offsets[hmm] + 2
        move, last_move = models.move_offsets[matrix], models.move_offsets[matrix + 1]
        for row in range(size - 1):
            row_start = models.matrix_offsets[matrix] + row * size
            if row > 0:
                graph.offsets[node + row - 1], graph.loops[node + row - 1] = arc, row_start + row
                graph.states[node + row - 1] = models.states[models.offsets[hmm] + row - 1]
            while move < last_move and models.moves[move] < row_start + size:
                column = models.moves[move] - row_start
                to, completed = (target, link) if column == size - 1 else (node + column - 1, NONE)
                if row > 0:
                    _set_arc(graph, arc, to, models.moves[move], 0.0, completed)
                    arc += 1
                elif to != source:
                    _set_arc(graph, next_arc[source], to, models.moves[move], weight, completed)
                    next_arc[source] += 1
                move += 1
        node += size - 2
    return int(arc)


@kernel
def bypass_junctions(arcs: Arcs, traced: Bools) -> None:
    """Lead each arc past junctions that have one way on, unless either step leaves a record."""
    offsets, targets, weights = arcs.offsets, arcs.targets, arcs.weights
    for arc in range(len(targets)):
        while not traced[arc] and targets[arc] < arcs.junctions and targets[arc] != arcs.end:
            onward = offsets[targets[arc]]
            if offsets[targets[arc] + 1] != onward + 1 or traced[onward]:
                break
            targets[arc], weights[arc] = targets[onward], weights[arc] + weights[onward]


@kernel
def sort_topologically(offsets: Ints, targets: Ints, incoming: Ints, order: Ints) -> int:
    """Kahn's algorithm. Returns how many nodes it could place in `order`: not all, if there is a cycle."""
    placed = 0
    for node in range(len(order)):
        if incoming[node] == 0:
            order[placed] = node
            placed += 1
    done = 0
    while done < placed:
        for arc in range(offsets[order[done]], offsets[order[done] + 1]):
            incoming[targets[arc]] -= 1
            if incoming[targets[arc]] == 0:
                order[placed] = targets[arc]
                placed += 1
        done += 1
    return placed


@kernel
def fewest_frames(offsets: Ints, targets: Ints, start: int, end: int, seen: Bools, queue: Ints, stack: Ints) -> int:
    """Breadth first, or -1 for no path. Emitting nodes wait in `queue`, and junctions, as many as `stack`, do not."""
    stack[0], seen[start] = start, True
    stacked, head, tail, frame_end, frames = 1, 0, 0, 0, 0
    while stacked or head < tail:
        if stacked:
            stacked -= 1
            node = stack[stacked]
        else:
            if head == frame_end:
                frames, frame_end = frames + 1, tail
            node, head = queue[head], head + 1
        if node == end:
            return frames
        for target in targets[offsets[node] : offsets[node + 1]]:
            if not seen[target]:
                seen[target] = True
                if target < len(stack):
                    stack[stacked], stacked = target, stacked + 1
                else:
                    queue[tail], tail = target, tail + 1
    return NONE
