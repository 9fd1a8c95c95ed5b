"""HSGen: print random sentences from a word network."""

import math
import sys
from itertools import islice

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.reporting import numbered
from hmmkit.formats import read_dictionary, read_slf
from hmmkit.language import sample_sentences

TOOL = Tool(
    "HSGen",
    3400,
    "network dictionary",
    {
        "-l": Flag("", "number the sentences"),
        "-n": Flag("i", "how many sentences [100]"),
        "-q": Flag("", "print no sentences"),
        "-s": Flag("", "print the entropy and the lengths"),
    },
)


def run(call: Call) -> None:
    source, dictionary, count = call.take("a network"), call.take("a dictionary"), call.get("-n", 100)
    call.finish()
    if count < 1:
        raise call.misuse(f"-n is {count}, but must be at least 1")
    with numbered(3410):
        network, lexicon = read_slf(source), read_dictionary(dictionary)
        outputs = {word: lexicon[word][0].output for word in network.vocabulary}
    printed = {word: f"{word} " if output is None else output and f"{output} " for word, output in outputs.items()}
    lengths, bits, shown, counted = [], 0.0, "-q" not in call, "-l" in call
    for number, (words, log_probability) in enumerate(islice(sample_sentences(network), count), 1):
        lengths.append(len(words))
        bits -= log_probability / math.log(2)
        if shown:
            sys.stdout.write(f"{f'{number}. ' if counted else ''}{''.join(map(printed.__getitem__, words))}\n")
    if "-s" in call:
        spoken, entropy = int((network.words >= 0).sum()), bits / max(sum(lengths), 1)
        empty = max(network.junctions - 2 * spoken, 0)  # a node with a word was read as two junctions
        print(f"Number of Nodes = {spoken + empty} [{empty} null], Vocab Size = {len(network.vocabulary)}")
        print(f"Entropy = {entropy:f},  Perplexity = {2**entropy:f}")
        print(f"{count} Sentences: average len = {sum(lengths) / count:.1f}, min={min(lengths)}, max={max(lengths)}")
