"""Word networks made from other word networks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from hmmkit.arrays import NONE, Bools, Ints, offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.language.networks import WordNetwork, links_by_junction

MAX_CHOICES = 5_000_000


def trimmed(network: WordNetwork) -> WordNetwork:
    """Only the junctions and links that are on a possible path from the start to the end."""
    possible = network.weights > -np.inf
    sources, targets, size = network.sources[possible], network.targets[possible], network.junctions
    useful = _reached(sources, targets, size, network.start) & _reached(targets, sources, size, network.end)
    if not useful.any():
        raise HmmkitError("nothing leads from the network's start to its end")
    kept, number = possible & useful[network.sources] & useful[network.targets], np.cumsum(useful) - 1
    links = number[network.sources[kept]], number[network.targets[kept]], network.words[kept], network.weights[kept]
    start, end = number[[network.start, network.end]].tolist()
    return WordNetwork(*links, network.vocabulary, int(useful.sum()), start, end)


def equal_choices(network: WordNetwork) -> WordNetwork:
    """The same sentences, with all the words that can come next, and the end if it can, equally probable."""
    leaving, words, targets = network.leaving(), network.words.tolist(), network.targets.tolist()
    end, links = network.junctions, list[tuple[int, int, int, float]]()
    for junction in {network.start, *network.targets[network.words != NONE].tolist()}:
        passed, waiting, choices = {junction}, [junction], dict[tuple[int, int], None]()
        for here in waiting:
            for link in leaving[here]:
                if words[link] != NONE:
                    choices[targets[link], words[link]] = None
                elif targets[link] not in passed:
                    passed.add(targets[link])
                    waiting.append(targets[link])
        if network.end in passed:
            choices[end, NONE] = None
        weight = math.log(1 / max(len(choices), 1))
        links += ((junction, target, word, weight) for target, word in choices)
        if len(links) > MAX_CHOICES:
            raise HmmkitError(f"with its optional parts written out, the network has over {MAX_CHOICES:,} links")
    *indices, weights = np.array(links).reshape(-1, 4).T
    sources, ends, labels = (column.astype(np.int32) for column in indices)
    return trimmed(
        replace(network, sources=sources, targets=ends, words=labels, weights=weights, junctions=end + 1, end=end)
    )


def excluding(network: WordNetwork, sentences: Iterable[Sequence[str]]) -> WordNetwork:
    """The same paths and weights, less those that spell one of the sentences.

    Junctions are copied for each prefix of a sentence, and a path joins the original network once it strays.
    """
    following = dict[tuple[str, ...], set[str | None]]()
    for sentence in sentences:
        for length, word in enumerate([*sentence, None]):
            following.setdefault(tuple(sentence[:length]), set()).add(word)
    names = np.array([*network.vocabulary, ""], object)[network.words].tolist()
    leaving, empty, size = network.leaving(), network.words == NONE, network.junctions
    targets = network.targets.tolist()
    empty_links_into, sources = (
        links_by_junction(np.where(empty, network.targets, size), size + 1),
        network.sources.tolist(),
    )
    sources_of = dict[str | None, list[int]]({None: [network.end]})
    for name, source in zip(names, sources, strict=True):
        sources_of.setdefault(name, []).append(source)

    @cache
    def at_risk(prefix: tuple[str, ...]) -> set[int]:
        """The junctions from which, with no other word between, an excluded sentence goes on or ends."""
        found = {source for word in following.get(prefix, ()) for source in sources_of.get(word, ())}
        waiting = list(found)
        for junction in waiting:
            waiting += (new := {sources[link] for link in empty_links_into[junction]} - found)
            found |= new
        return found

    end, copies = size, dict[tuple[tuple[str, ...], int], int]()
    queue, rows = list[tuple[tuple[str, ...], int]](), [(network.end, end, NONE)]  # source, target and old link

    def number(prefix: tuple[str, ...], junction: int) -> int:
        if prefix not in following or junction not in at_risk(prefix):
            return junction
        if (prefix, junction) not in copies:
            copies[prefix, junction] = end + 1 + len(queue)
            queue.append((prefix, junction))
        return copies[prefix, junction]

    start = number((), network.start)
    for here, (prefix, junction) in enumerate(queue, end + 1):
        if junction == network.end and None not in following[prefix]:
            rows.append((here, end, NONE))
        for link in leaving[junction]:
            longer = (*prefix, names[link]) if names[link] else prefix
            rows.append((here, number(longer, targets[link]), link))
    before, after, links = np.array(rows).T
    return replace(
        network,
        sources=np.append(network.sources, before),
        targets=np.append(network.targets, after),
        words=np.append(network.words, np.append(network.words, NONE)[links]),
        weights=np.append(network.weights, np.append(network.weights, 0.0)[links]),
        junctions=end + 1 + len(queue),
        start=start,
        end=end,
    )


def _reached(sources: Ints, targets: Ints, junctions: int, first: int) -> Bools:
    ends, offsets = targets[sources.argsort()].tolist(), offsets_of(np.bincount(sources, minlength=junctions)).tolist()
    seen, waiting = {first}, [first]
    for junction in waiting:
        new = set(ends[offsets[junction] : offsets[junction + 1]]) - seen
        seen |= new
        waiting += new
    return np.bincount(waiting, minlength=junctions) > 0
