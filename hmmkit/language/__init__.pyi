from .estimation import estimate_ngram as estimate_ngram
from .lexicon import Lexicon as Lexicon
from .lexicon import Pronunciation as Pronunciation
from .networks import WordNetwork as WordNetwork
from .networks import ngram_network as ngram_network
from .networks import word_loop as word_loop
from .networks import word_sequence as word_sequence
from .ngram import NGram as NGram
