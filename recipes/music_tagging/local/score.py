"""Tag an experiment's held-out songs, and write each tag's ROC AUC to its held_out.txt."""

from functools import partial
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import roc_auc_score

import asm
from asm.corpus import read_corpus
from hmmkit import HmmkitError, Workers
from hmmkit.cli import Command, jobs_option
from hmmkit.files import write_text
from hmmkit.jobs import attempt


@click.command(cls=Command)
@click.argument("exp", type=Path)
@jobs_option
def main(exp: Path, workers: Workers) -> None:
    tagger, songs = asm.load(exp / "asm.model"), read_corpus(exp / "split/test.tsv")
    outcomes = list(workers.map(lambda song: attempt(str(song.path), partial(tagger.tag, song.path)), songs, "tag"))
    for outcome in outcomes:
        if outcome.status == "failed":
            click.echo(outcome.reason, err=True)
    tagged = [(song, outcome.value) for song, outcome in zip(songs, outcomes, strict=True) if outcome.value]

    lines, aucs = [], []
    for tag in tagger.tags:
        has = [tag in song.tags for song, _ in tagged]
        if any(has) and not all(has):
            aucs.append(roc_auc_score(has, [scores[tag] for _, scores in tagged]))
            lines.append(f"{aucs[-1]:.3f}  {sum(has):5}  {tag}\n")
    if not aucs:
        raise HmmkitError(f"{exp / 'split/test.tsv'}: no tag has held-out songs both with and without it")
    headline = f"Mean tag AUC {np.mean(aucs):.3f}, over {len(aucs)} tags and {len(tagged)} held-out songs"
    write_text(exp / "held_out.txt", f"{headline}\n\n  AUC  songs  tag\n{''.join(lines)}")
    click.echo(f"{headline}; see {exp / 'held_out.txt'}")


main()
