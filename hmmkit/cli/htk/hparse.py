"""HParse: turn a grammar into a word network."""

from dataclasses import replace

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.reporting import numbered
from hmmkit.files import check_output
from hmmkit.formats import read_grammar, write_slf
from hmmkit.language import equal_choices

TOOL = Tool(
    "HParse",
    3100,
    "grammar network",
    {"-l": Flag("", "give the words that can come next equal probabilities")},
    {"-b": "binary networks", "-c": "the grammars of HTK 1", "-d": "dictionaries from the grammars of HTK 1"},
)


def run(call: Call) -> None:
    source, target = call.take("a grammar"), call.take("a file for the network")
    call.finish()
    check_output(target, [source])
    with numbered(3150):
        network = equal_choices(read_grammar(source))
    words = [word.partition("%")[0] or word for word in network.vocabulary]  # after % came a name to print
    network = replace(network, vocabulary=words, weights=network.weights.round(2))
    write_slf(target, network, weighted="-l" in call)
