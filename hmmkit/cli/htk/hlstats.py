"""HLStats: estimate a bigram from label files."""

from dataclasses import replace

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.paths import LABEL_FLAGS, LabelFinder
from hmmkit.cli.htk.transcripts import FORMAT_FLAGS, is_ascii_only, label_format, read_transcripts, read_words
from hmmkit.errors import some_of
from hmmkit.files import check_output
from hmmkit.formats import write_arpa, write_bigram_matrix
from hmmkit.formats.strings import escape
from hmmkit.language import count_bigrams

TOOL = Tool(
    "HLStats",
    1300,
    "words labels...",
    {
        "-b": Flag("s", "write the bigram to this file"),
        "-f": Flag("f", "the least probability in a matrix [0]"),
        "-h": Flag("i", "the size of HTK's hash table, which changes nothing"),
        "-o": Flag("", "write a back-off bigram, not a matrix"),
        "-s": Flag("s s", "the start and end words [!ENTER !EXIT]"),
        "-t": Flag("i", "back off for pairs seen this often or less [0]"),
        "-u": Flag("f", "the least count of a word in a back-off bigram [1]"),
        "-I": LABEL_FLAGS["-I"],
        **FORMAT_FLAGS,
    },
    {"-c": "counts of labels", "-p": "counts of models", "-d": "durations", "-l": "covering lists"},
)


def run(call: Call) -> None:
    word_list, paths = call.take("a word list"), call.rest("a label file")
    if "-b" not in call:
        raise call.misuse("-b is needed, to name the bigram's file")
    label_format(call)
    target, ascii_only = call.get("-b"), is_ascii_only(call)
    check_output(target, [word_list, *paths])
    transcripts = read_transcripts(paths, LabelFinder(call).index)
    sentences = [[label.name for label in alternatives[0]] for _, alternatives in transcripts]
    start, end = call.values("-s") or ("!ENTER", "!EXIT")
    counts = count_bigrams(sentences, read_words(call, word_list), (start, end))
    if unlisted := sorted(set().union(*sentences).difference(counts.vocabulary)):
        call.warn(1330, f"{word_list} lacks these labels, so they are not counted: {some_of(unlisted)}")
    if "-o" not in call:
        return write_bigram_matrix(target, counts.matrix(call.get("-f", 0.0)), ascii_only=ascii_only)
    ngram = counts.backed_off(call.get("-t", 0), call.get("-u", 1.0), call.config.number("DISCOUNT", 0.5))
    if not call.config.boolean("RAWMITFORMAT", False):
        ngram = replace(ngram, vocabulary=[escape(word, ascii_only=ascii_only) for word in ngram.vocabulary])
    write_arpa(target, ngram, decimals=4)
