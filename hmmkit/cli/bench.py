"""hmmkit bench."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hmmkit.cli.common import option_group
from hmmkit.errors import HmmkitError

if TYPE_CHECKING:
    from hmmkit.benchmarking import Contestant, Workload

_SIZES = {"units": 128, "states": 3, "gaussians": 16, "dimensions": 39, "frames": 20_000}
_WIDTHS = 5.0, 7.0, 10.0, 14.0, 20.0, 30.0


_size_options = option_group(
    *(
        click.option(
            f"--{name}", type=click.IntRange(min=1), metavar="N", help=f"Of the built-in workload [default: {default}]."
        )
        for name, default in _SIZES.items()
    )
)


@click.command()
@click.argument("model", required=False)
@click.argument("features", nargs=-1)
@click.option("--model-list", metavar="FILE", help="HTK's list of the model's names, for tied models.")
@click.option("--network", metavar="FILE", help="An SLF or .arpa network of words [default: a loop of all words].")
@click.option("--lexicon", metavar="FILE", help="The words' pronunciations [default: each unit is a word].")
@click.option("--reference", metavar="MLF", help="The true words, for a word error rate.")
@click.option("--lm-scale", default=1.0, show_default=True)
@click.option("--penalty", default=0.0, show_default=True, help="Added for each word.")
@_size_options
@click.option("--beam", "beams", type=float, multiple=True, help="Repeat it for more [default: a sweep, and inf].")
@click.option(
    "--selection",
    "margins",
    type=click.FloatRange(min=0, min_open=True),
    multiple=True,
    metavar="MARGIN",
    help="Also run ours with Gaussian selection; try 8 for music, or 1 for the built-in workload. Repeat it for more.",
)
@click.option("--decoder", "decoders", multiple=True, metavar="FILE.py:NAME", help="Your own decoder, beside ours.")
@click.option("--repeats", type=click.IntRange(min=1), default=3, show_default=True, help="The best time counts.")
@click.option("-o", "--output", metavar="DIR", help="Also write bench.json and bench.png here.")
def bench(
    model: str | None,
    beams: Sequence[float],
    margins: Sequence[float],
    decoders: Sequence[str],
    repeats: int,
    output: str | None,
    **options: Any,
) -> None:
    """Sweep decoders' beams for speed, memory and errors.

    MODEL is an MMF, and FEATURES are HTK parameter files. With neither, the workload is a synthetic unit loop.
    """
    from hmmkit import benchmarking

    sizes = {name: size for name in _SIZES if (size := options.pop(name))}
    files = [options[name] for name in ("model_list", "network", "lexicon", "reference")]
    if (sizes or not options["features"]) if model else any(files):
        raise click.UsageError("give a MODEL with FEATURES and their files, or the sizes of the built-in workload")
    contestants: dict[str, Contestant] = {"hmmkit": benchmarking.token_passing}
    contestants |= {f"selection {each:g}": partial(benchmarking.token_passing, selection=each) for each in margins}
    contestants |= {name: _contestant(name) for name in decoders}
    workload = _workload(model, options["features"], *files) if model else benchmarking.synthetic_workload(**sizes)
    workload = workload._replace(lm_scale=options["lm_scale"], penalty=options["penalty"])
    beams = beams or [*(width * max(workload.lm_scale, 1 + bool(model)) for width in _WIDTHS), float("inf")]
    measurements = list(benchmarking.sweep(workload, beams, contestants, repeats))
    click.echo(benchmarking.format_measurements(measurements))
    if output:
        benchmarking.write_report(output, measurements)


def _contestant(name: str) -> "Contestant":
    from runpy import run_path

    path, _, function = name.rpartition(":")
    if not path or not callable(found := run_path(path).get(function)):
        raise HmmkitError(f"{name}: a Python file, a colon and the name of a function in that file are needed")
    contestant: Contestant = found
    return contestant


def _workload(
    model: str,
    features: Sequence[str],
    names: str | None,
    network: str | None,
    lexicon: str | None,
    reference: str | None,
) -> "Workload":
    from hmmkit import formats, graphs, language
    from hmmkit.benchmarking import Workload

    models = formats.read_mmf(model, model_list=names)
    frames = {Path(path).stem: formats.read_parameters(path).frames for path in features}
    if len(frames) < len(features):
        raise HmmkitError("two feature files have the same name")
    for path in features:
        if (width := frames[Path(path).stem].shape[1]) != models.mixtures.width:
            raise HmmkitError(f"{path}: it has {width} columns, but the model has {models.mixtures.width}")
    if not (network or lexicon):
        graph = graphs.loop_graph(models)
    else:
        units = (language.Pronunciation(unit, (unit,)) for unit in models.units)
        words = formats.read_lexicon(lexicon) if lexicon else language.Lexicon(units)
        if network and ".arpa" in Path(network).suffixes:
            said = language.ngram_network(formats.read_arpa(network))
        else:
            said = formats.read_slf(network) if network else language.word_loop(words.words)
        graph = graphs.word_graph(models, words, said, context="word-internal")
    labels = formats.read_mlf(reference) if reference else {}
    for name in sorted(frames.keys() - labels.keys()) if reference else ():
        raise HmmkitError(f'{reference}: there is no entry for "{name}"')
    return Workload(
        models, graph, frames, references={name: [x.name for x in labels[name]] for name in frames} if labels else None
    )
