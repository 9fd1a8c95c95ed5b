def test_the_four_calls(run, corpus, tmp_path):
    lines = (corpus / "tags.tsv").read_text().replace("\tlow", '\t="Low" end').splitlines()
    (tmp_path / "train").write_text("".join(f"{corpus}/{line}\n" for line in [*lines, "audio/song 0.wav\trare"]))
    songs = [f"{corpus}/new/../new/low-up.wav", f"{corpus}/new/high-down.wav", "gone.wav"]
    (tmp_path / "test").write_text("\r\n".join(songs))
    scratch, train, test, affinity, binary = (
        tmp_path / name for name in ("scratch", "train", "test", "affinity", "binary")
    )
    options = "--config", corpus / "small.toml", "--system", "asm"

    assert "first run -train" in run("mirex", "-classify", scratch, test, affinity, binary).stderr
    assert "two different files" in run("mirex", "-classify", scratch, test, binary, binary).stderr
    assert run("mirex", "-extract", "-numThreads", 2, scratch, test, *options).exit_code == 3
    assert run("mirex", "-train", scratch, train, *options).exit_code == 0
    assert run("mirex", "-numThreads", 1, "-classify", scratch, test, affinity, binary).exit_code == 3
    scores, decisions = ([line.split("\t") for line in path.read_text().splitlines()] for path in (affinity, binary))
    pairs = [[song, tag] for song in songs for tag in ['="Low" end', "down", "high", "rare", "up"]]
    assert [row[:2] for row in scores] == [row[:2] for row in decisions] == pairs
    assert "".join(row[2] for row in decisions) == "100010110000000"
    assert [float(row[2]) > 0.5 for row in scores] == [row[2] == "1" for row in decisions]

    run("mirex", "-TrainAndClassify", tmp_path / "other", train, test, tmp_path / "again", binary, *options)
    assert (tmp_path / "again").read_text() == affinity.read_text()


def test_wrong_calls_and_lists_are_refused(run, tmp_path):
    assert "-extract SCRATCH LIST" in run("mirex", "-extract", tmp_path).stderr
    (tmp_path / "train").write_text("a.wav\trock\nb.wav rock\n")
    assert (
        "train:2: each line needs a path, a tab and a tag"
        in run("mirex", "-train", tmp_path, tmp_path / "train").stderr
    )
