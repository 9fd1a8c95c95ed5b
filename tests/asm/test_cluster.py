import os
import signal
import time

import numpy as np
import pytest

import asm
from asm.systems import SYSTEMS
from hmmkit import HmmkitError, Workers
from hmmkit.training import Accumulator, Utterance
from tests import naive
from tests.cluster import cluster


@pytest.fixture(scope="module")
def client():
    with cluster() as (client, _):
        yield client


def test_a_cluster_trains_and_tags_as_threads_do(client, run, train, model, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # relative paths mean nothing to the workers
    scheduler = "--scheduler", client.scheduler.address
    assert train("model", *scheduler).exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert (tmp_path / "model").read_bytes() == model.read_bytes()
    tag = "tag", "-m", "model", os.path.relpath(corpus / "new"), "gone.wav", "--all"
    there, here = run(*tag, *scheduler), run(*tag)
    assert (there.stdout, there.exit_code) == (here.stdout, 3)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_client_in_python(client, corpus, tmp_path, monkeypatch, system):
    monkeypatch.chdir(tmp_path)
    for name, where in ("here", {"jobs": 1}), ("there", {"client": client}):
        asm.train(corpus / "tags.tsv", system=system, config=corpus / "small.toml", **where).save(name)
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_errors_come_back_as_they_were_raised(client):
    def refuse(item):
        raise HmmkitError(f"bad {item}")

    with pytest.raises(HmmkitError, match="bad 1"):
        list(Workers(client=client).map(refuse, [1, 2]))


def test_a_worker_killed_in_mid_pass_changes_nothing(rng):
    models = naive.chain_models(rng, dtype=np.float32)
    utterances = [Utterance(f"u{n:02}", rng.normal(size=(20_000, 3)), "abc") for n in range(24)]
    with cluster() as (client, processes):

        def kill_one_midway(results, total, title):
            for number, result in enumerate(results):
                if number == 5:
                    processes[0].send_signal(signal.SIGKILL)
                    time.sleep(0.2)
                yield result

        there, _ = Accumulator().collect(models, utterances, Workers(progress=kill_one_midway, client=client))
        assert processes[0].wait() == -signal.SIGKILL
    assert np.array_equal(there.moments.table, Accumulator().collect(models, utterances, Workers(1))[0].moments.table)


def test_a_scheduler_that_is_not_there(train, tmp_path):
    assert (
        "no Dask scheduler could be reached"
        in train(tmp_path / "model", "--scheduler", "nonsense://127.0.0.1:1").stderr
    )
