"""hmmkit decode, hmmkit align and hmmkit score."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from hmmkit.cli.common import finish, jobs_option, option_group
from hmmkit.cli.training import commands_option

if TYPE_CHECKING:
    from hmmkit.jobs import Outcome, Workers
    from hmmkit.speech import SpeechModel

_ABOVE_ZERO = click.FloatRange(0, min_open=True)


_search_options = option_group(
    click.option("--lexicon", metavar="FILE", help="Pronunciations to add to the model's."),
    click.option("--adapt", metavar="LIST", help='Any of cmllr,mllr,map, or "none" [default: cmllr].'),
    click.option("--beam", type=_ABOVE_ZERO, metavar="X", help="It widens by itself if no path is left."),
    commands_option,
    jobs_option,
)


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("-o", "--output", metavar="HYP", help="The file to write [default: standard output].")
@click.option(
    "--format", "form", type=click.Choice(["text", "ctm", "json"]), help="[default: by HYP's suffix, or text]"
)
@click.option("--lm", metavar="ARPA", help="A back-off n-gram [default: the model's own].")
@click.option("--grammar", metavar="FILE", help="A grammar in HTK's notation, or a network in an .slf file.")
@click.option("--loop", is_flag=True, help="Allow any sequence of the lexicon's words.")
@click.option("--nbest", type=click.IntRange(1), metavar="N", help="Give the N best texts, as text or JSON.")
@click.option("--lattices", metavar="DIR", help="Write each utterance's lattice here, in SLF.")
@click.option("--rescore", metavar="ARPA", help="Choose from the lattice by this n-gram's exact probabilities.")
@click.option("--enrol", metavar="DATA", help="Adapt to this transcribed speech of the same speakers.")
@click.option("--lm-scale", type=click.FloatRange(0), metavar="X", help="The weight of the language model.")
@click.option("--penalty", type=float, metavar="X", help="Added for each word; below 0 gives fewer words.")
@click.option("--word-beam", type=_ABOVE_ZERO, metavar="X", help="The beam among word ends.")
@click.option("--max-active", type=click.IntRange(1), metavar="N", help="The most states to keep at a frame.")
@click.option("--lattice-beam", type=_ABOVE_ZERO, metavar="X", help="How much worse an alternative may score.")
@_search_options
def decode(
    model: str,
    data: str,
    output: str | None,
    form: Any,
    lm: str | None,
    grammar: str | None,
    loop: bool,
    nbest: int | None,
    lattices: str | None,
    rescore: str | None,
    enrol: str | None,
    lexicon: str | None,
    run_commands: bool,
    workers: "Workers",
    **search: Any,
) -> None:
    """Recognise speech.

    DATA is a Kaldi data folder, a folder of audio with a folder for each speaker, or one audio file. Text has a
    line for each utterance: its name, then its words. CTM and JSON add times and confidences.
    """
    from hmmkit import formats, speech
    from hmmkit.errors import HmmkitError
    from hmmkit.files import check_output, write_text
    from hmmkit.speech.corpus import files_of

    form = form or next((each for each in ("ctm", "json") if (output or "").lower().endswith(f".{each}")), "text")
    if sum(map(bool, (lm, grammar, loop))) > 1:
        raise click.UsageError("give only one of --lm, --grammar and --loop")
    if nbest and form == "ctm":
        raise click.UsageError("CTM cannot hold an N-best list; use text or JSON")
    if lexicon and not (lm or grammar or loop):
        click.echo("the model's own n-gram allows no new words; for those, add --lm, --grammar or --loop", err=True)
    loaded, recordings = _load(model, lexicon, **search), speech.read_corpus(data, run_commands=run_commands)
    known = speech.read_corpus(enrol, transcribed=True, run_commands=run_commands) if enrol else []
    if known and {each.speaker for each in known}.isdisjoint(each.speaker for each in recordings):
        raise HmmkitError(f'{enrol}: it has none of the speakers of {data}, such as "{recordings[0].speaker}"')
    if output:
        inputs = [model, lm, grammar, rescore, lexicon, *files_of(data, recordings), *files_of(enrol or data, known)]
        check_output(output, inputs)
    recogniser = speech.Recogniser(
        loaded,
        _language(loaded, lm, grammar, loop),
        confidences=form != "text",
        nbest=nbest or 0,
        rescore=formats.read_arpa(rescore) if rescore else None,
        lattices=lattices,
    )
    outcomes = recogniser.decode(recordings, workers, speech.Aligner(loaded).enrol(known, workers) if known else None)
    if transcripts := _reported(outcomes):
        text = speech.format_transcripts(transcripts, form)
        write_text(output, text) if output else click.echo(text, nl=False)
    finish(outcomes)


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write to.")
@_search_options
def align(
    model: str, data: str, output: str, lexicon: str | None, run_commands: bool, workers: "Workers", **search: Any
) -> None:
    """Find the times of the words and phones in transcribed speech.

    DATA is as for training, or one audio file beside its transcript. DIR gets a Praat TextGrid for each audio
    file, words.ctm, phones.ctm, alignments.json, and worst.tsv, which ranks the utterances by how badly they fit.
    """
    from hmmkit.speech import Aligner, AlignmentFolder, read_corpus
    from hmmkit.speech.outputs import worst_first

    aligner, faults = Aligner(_load(model, lexicon, **search)), list[str]()
    recordings = read_corpus(data, transcribed=True, run_commands=run_commands, faults=faults)
    folder = AlignmentFolder(output, recordings)
    outcomes = aligner.align_all(recordings, workers, faults)
    folder.write(alignments := _reported(outcomes))
    if alignments:
        worst = ", ".join(f"{each.recording.name} ({each.misfit:.1f})" for each in worst_first(alignments)[:3])
        click.echo(f"wrote {output}; the worst fits: {worst}", err=True)
    finish(outcomes)


@click.command()
@click.argument("ref")
@click.argument("hyp")
@click.option("--utt2spk", metavar="FILE", help="Each utterance's speaker, if REF does not say.")
@click.option("--confusions", type=click.IntRange(0), default=10, metavar="N", help="How many to list [default: 10].")
@click.option("--exact", is_flag=True, help="Count differences of case and punctuation as errors.")
def score(ref: str, hyp: str, utt2spk: str | None, confusions: int, exact: bool) -> None:
    """Give the word error rate, with its confidence interval, by speaker, and the commonest confusions.

    REF is a corpus, or a file like HYP: lines of an utterance's name and its words. An utterance with no
    hypothesis counts as deleted.
    """
    from hmmkit.speech import scoring

    click.echo(scoring.format_report(scoring.score(ref, hyp, utt2spk, exact), confusions), nl=False)


def _load(path: str, lexicon: str | None, adapt: str | None, **decoding: Any) -> "SpeechModel":
    from hmmkit.speech import load

    methods = [] if adapt == "none" else (adapt or "").lower().replace(",", " ").split()
    model = load(path).with_settings(
        decoding={key: value for key, value in decoding.items() if value is not None},
        adaptation={"methods": methods} if adapt else {},
    )
    return model.with_lexicon(lexicon) if lexicon else model


def _language(model: "SpeechModel", lm: str | None, grammar: str | None, loop: bool) -> Any:
    from hmmkit import formats
    from hmmkit.language import word_loop
    from hmmkit.speech.spelling import spoken_words

    if grammar:
        return formats.read_slf(grammar) if grammar.lower().endswith(".slf") else formats.read_grammar(grammar)
    return formats.read_arpa(lm) if lm else word_loop(spoken_words(model.lexicon)) if loop else None


def _reported(outcomes: "Sequence[Outcome[Any]]") -> list[Any]:
    """Print each failure, and return the other outcomes' values."""
    for outcome in outcomes:
        if outcome.status == "failed":
            click.echo(outcome.reason, err=True)
    return [outcome.value for outcome in outcomes if outcome.status != "failed"]
