"""Word networks and lattices in HTK's Standard Lattice Format."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from operator import itemgetter

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import in_bulk, read_lines
from hmmkit.formats.scientific import spelt
from hmmkit.formats.strings import STRING, quote, unquote
from hmmkit.language.networks import WordNetwork

_NO_WORD = "!NULL"
_FIELD = re.compile(rf"(\w+)=({STRING}(?!\S)|\S+)|\S+")
_PLAIN_LINK = re.compile(r"J=\d++\s++S=(\d{1,9})\s++E=(\d{1,9})(?:\s++l=(-?\d{1,12}+\.\d++))?\s*+", re.ASCII)
_SHORT_NAMES = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E", "language": "l"}


@in_bulk()
def read_slf(path: StrPath) -> WordNetwork:
    """Read the words, on nodes or on links, and the language-model weights. Times and acoustic scores are not kept."""
    header, nodes, links = dict[str, str](), dict[int, int](), list[tuple[int, int, int, float]]()
    index, plain_nodes = {_NO_WORD: NONE}, 0
    for number, line in read_lines(path):
        if plain := _PLAIN_LINK.fullmatch(line):  # nearly every line of a large network
            source, target = int(plain[1]), int(plain[2])
            if source < plain_nodes > target:
                links.append((source, target, NONE, float(plain[3] or 0)))
                continue
        try:
            fields = _fields(line)
            word = index.setdefault(fields.get("W", _NO_WORD), len(index) - 1)
            if "SUBLAT" in fields or ("I" in fields and "L" in fields):
                raise HmmkitError("sub-lattices are not supported; write the network out in full")
            if "J" in fields:
                weight = _natural_log(float(fields["l"]), header) if "l" in fields else 0.0
                links.append((_node(fields["S"], header), _node(fields["E"], header), word, weight))
            elif "I" in fields:
                nodes[_node(fields["I"], header)] = word
            else:
                header |= {name: str(int(value)) if name in ("N", "L") else value for name, value in fields.items()}
                plain_nodes = 0 if "base" in header else int(header.get("N", 0))
        except KeyError as error:
            raise HmmkitError(f"{path}:{number}: {error.args[0]}= is needed on or before this line") from None
        except HmmkitError as error:
            raise HmmkitError(f"{path}:{number}: {error}") from None
        except (ValueError, OverflowError):
            raise HmmkitError(f'{path}:{number}: a number is wrong in "{line.strip()[:60]}"') from None
    if (header.get("N"), header.get("L")) != (str(len(nodes)), str(len(links))) or not nodes:
        raise HmmkitError(
            f"{path}: found {len(nodes)} nodes and {len(links)} links, "
            f"but the header says N={header.get('N', '?')} and L={header.get('L', '?')}"
        )
    starts, ends = (set(nodes).difference(map(itemgetter(side), links)) for side in (1, 0))
    if len(starts) != 1 or len(ends) != 1:
        raise HmmkitError(
            f"{path}: {len(starts)} nodes have no link in and {len(ends)} have none out, but one of each is needed"
        )

    # A node with a word becomes two junctions, so that all links into it share the one word.
    entry, junctions = list(range(len(nodes))), len(nodes)
    links_of_nodes = []
    for node, word in sorted(nodes.items()):
        if word != NONE:
            entry[node], junctions = junctions, junctions + 1
            links_of_nodes.append((entry[node], node, word, 0.0))
    rows = np.array(links + links_of_nodes, float).reshape(-1, 4)
    sources, targets, words = rows[:, :3].T.astype(np.int32)
    targets[: len(links)] = np.take(entry, targets[: len(links)])
    return WordNetwork(sources, targets, words, rows[:, 3], list(index)[1:], junctions, entry[min(starts)], min(ends))


def write_slf(
    path: StrPath,
    network: WordNetwork,
    *,
    header: Mapping[str, str] | None = None,
    times: Floats | None = None,
    scores: Mapping[str, Floats | Sequence[str]] | None = None,
    variants: Sequence[int] | None = None,
    weighted: bool = True,
    words_on_links: bool = False,
) -> None:
    """Write a network with its words on nodes, as HVite wants them, and with its weights if `weighted`.

    A lattice also has a time in seconds for each junction, further `scores` for each link, by field name, and
    for each entry of the vocabulary the number of its pronunciation.
    """
    names = [f" W={quote(word)}" for word in network.vocabulary]
    if variants is not None:
        names = [f"{name} v={variant}" for name, variant in zip(names, variants, strict=True)]
    names.append(f" W={_NO_WORD}")
    on_nodes = np.full_like(network.words, NONE) if words_on_links else network.words
    targets, node_words, junction_of, joins = _nodes(network, on_nodes)

    form, columns = "J=%d S=%d E=%d", list[Sequence[object]]([range(len(targets)), network.sources.tolist(), targets])
    if words_on_links:
        columns.append([names[word] for word in network.words.tolist()])
    for name, values in {**(scores or {}), **({"l": network.weights} if weighted else {})}.items():
        if isinstance(values, np.ndarray):
            columns.append(spelt(values, f" {name}=%f").tolist())
        else:
            columns.append([text and f" {name}={text}" for text in values])
    links = list(map((form + "%s" * (len(columns) - 3)).__mod__, zip(*columns, strict=True)))
    links += (form % (number, *join) for number, join in enumerate(joins, len(targets)))
    lines = ["VERSION=1.0", *(f"{name}={quote(value)}" for name, value in (header or {}).items())]
    lines.append(f"N={len(junction_of)} L={len(links)}")
    for node, (junction, word) in enumerate(zip_longest(junction_of, node_words, fillvalue=NONE)):
        time = "" if times is None else f" t={round(float(times[junction]), 6)}"
        lines.append(f"I={node}{time}{'' if words_on_links else names[word]}")
    write_text(path, "\n".join(lines + links) + "\n")


def _nodes(network: WordNetwork, link_words: Ints) -> tuple[list[int], list[int], list[int], list[tuple[int, int]]]:
    """The node that each link enters, each node's word and junction, and the empty links that join them up.

    A junction that is entered by one word alone is that word's node. Any other gets a node for each word before it.
    """
    size, stride = network.junctions, np.int64(len(network.vocabulary) + 1)
    pairs, pair_of = np.unique(network.targets * stride + link_words % stride, return_inverse=True)
    entered, words = np.divmod(pairs, stride)
    alone = (np.bincount(entered, minlength=size)[entered] == 1) & (entered != network.start)
    extra = ~alone & (words != stride - 1)
    node_words = np.append(np.full(size, NONE), words[extra])
    node_words[entered[alone]] = words[alone]
    targets = np.where(extra, size + np.cumsum(extra) - 1, entered)[pair_of]
    junction_of = [*range(size), *entered[extra].tolist()]
    joins = list(enumerate(junction_of))[size:]
    if (network.targets == network.start).any():
        joins.append((len(junction_of), network.start))
        junction_of.append(network.start)
    if (network.sources == network.end).any():
        joins.append((network.end, len(junction_of)))
        junction_of.append(network.end)
    return targets.tolist(), node_words.tolist(), junction_of, joins


def _fields(line: str) -> dict[str, str]:
    fields = {}
    for match in _FIELD.finditer(line):
        if match[0][0] == "#":
            break
        if not match[1]:
            raise HmmkitError(f'found "{match[0][:40]}", where a field such as W=WORD is needed')
        value = unquote(match[2]) if match[1][0] == "W" and re.fullmatch(STRING, match[2]) else match[2]
        fields[_SHORT_NAMES.get(match[1], match[1])] = value
    return fields


def _node(text: str, header: Mapping[str, str]) -> int:
    if not 0 <= (node := int(text)) < int(header["N"]):
        raise HmmkitError(f"there is no node {node}, since N={header['N']}")
    return node


def _natural_log(value: float, header: Mapping[str, str]) -> float:
    if not value < math.inf:
        raise ValueError
    base = float(header.get("base", math.e))
    return value * math.log(base) if base else math.log(value) if value else -math.inf
