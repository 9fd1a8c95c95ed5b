"""HCompV, HInit, HRest, HERest and HHEd, on made-up data."""

from pathlib import Path

import numpy as np
import pytest

from hmmkit.formats import Label, read_mmf, write_mlf, write_parameters

CENTRES = {"a": -4.0, "b": 4.0}
BODY = "<BeginHMM> <NumStates> 3 <State> 2 <Mean> 1 {} <Variance> 1 {} <TransP> 3 0 1 0 0 .5 .5 0 0 0 <EndHMM>"
TRAIN = "-I labels.mlf -S train.scp"


@pytest.fixture(autouse=True)
def corpus(tool, rng):
    names = [f"take{number}" for number in range(6)]
    for name in names:
        write_parameters(name, np.concatenate([rng.normal(mean, 1, (20, 1)) for mean in CENTRES.values()]), 0.01)
    write_mlf("labels.mlf", {name: [Label("a", 0, 0.19), Label("b", 0.2, 0.4)] for name in names})
    Path("train.scp").write_text("\n".join(names))
    Path("list").write_text("a\nb\n")
    Path("proto").write_text("~o <VecSize> 1 <USER> " + BODY.format(0, 1))
    Path("defs").write_text(f"~o <VecSize> 1 <USER> ~h a {BODY.format(-1, 2)} ~h b {BODY.format(2, 3)}")
    return np.array([np.fromfile(name, ">f4")[3:] for name in names], float)


def gaussian(path, name):
    models = read_mmf(path)
    return [values.item() for values in models.mixtures[models.states_of(name)[0]][1:]]


def test_hcompv_gives_the_moments_of_the_data(tool, corpus):
    tool("HCompV -m -f 0.5 -S train.scp -M out proto")
    np.testing.assert_allclose(gaussian("out/proto", "proto"), [corpus.mean(), corpus.var()], rtol=1e-5)
    assert float(Path("out/vFloors").read_text().split()[-1]) == pytest.approx(corpus.var() / 2, 1e-5)


def test_models_from_labelled_parts_are_found_in_their_folder(tool, corpus):
    for name, frames in ("a", corpus[:, :20]), ("b", corpus[:, 20:]):
        tool(f"HInit {TRAIN} -l {name} -o {name} -M init proto")
        tool(f"HRest {TRAIN} -l {name} -M rest init/{name}")
        for folder in "init", "rest":
            np.testing.assert_allclose(gaussian(f"{folder}/{name}", name), [frames.mean(), frames.var()], rtol=1e-4)
    tool(f"HERest {TRAIN} -d rest -M out list")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a", "b"]


def test_accumulators_add_up_to_the_whole_pass(tool):
    tool(f"HERest {TRAIN} -H defs -M whole list")
    tool("HERest -p 1 -I labels.mlf -H defs -M parts list take0 take1")
    tool("HERest -p 2 -I labels.mlf -H defs -M parts list take2 take3 take4 take5")
    tool("HERest -p 0 -H defs -M parts list parts/HER1.acc parts/HER2.acc")
    np.testing.assert_allclose(gaussian("parts/defs", "a"), gaussian("whole/defs", "a"), rtol=1e-6)
    assert "other models" in tool("HERest -p 0 -H whole/defs -M out list parts/HER1.acc", fails=True).err


def test_only_the_chosen_parameters_are_updated(tool):
    tool(f"HERest {TRAIN} -u m -H defs -M out list")
    assert gaussian("out/defs", "a") == [pytest.approx(-4, abs=0.3), 2]
    assert read_mmf("out/defs").matrix_of("a")[1, 1] == 0.5


def test_a_file_with_no_path_is_reported(tool):
    write_parameters("take0", np.zeros((1, 1)), 0.01)
    assert "take0: no path: 2 frames are needed" in tool(f"HERest {TRAIN} -H defs -M out list").err


def edited(tool, script):
    Path("script").write_text(script)
    tool("HHEd -H defs -w out script list")
    return read_mmf("out")


@pytest.mark.parametrize(("item", "wanted"), [("", [2, 3]), (".mix[1].mean", [0.5, 2]), (".mix[1].cov", [-1, 3])])
def test_ties_take_the_broadest_state_the_average_mean_and_the_largest_variance(tool, item, wanted):
    edited(tool, f'TI shared {{("a",b,).state[2-9]{item}}}')
    assert gaussian("out", "a") == wanted


def test_an_added_transition_takes_its_share_of_the_row(tool):
    assert edited(tool, "AT 1 3 0.25 {a.transP}").matrix_of("a")[0].tolist() == [0, 0.75, 0.25]


def test_clones_share_only_macros(tool):
    Path("triphones").write_text("a+b\nb-a\nb\n")
    models = edited(tool, "TI T {a.transP}\nCL triphones")
    assert (len(models.mixtures), len(models.transitions)) == (3, 2)


def test_saved_trees_give_unseen_triphones_their_states(tool):
    Path("defs").write_text(f"~o <VecSize> 1 <USER> ~h x-a {BODY.format(-5, 1)} ~h y-a {BODY.format(5, 1)}")
    for name, text in {"list": "x-a\ny-a", "full": "z-a\ny-a", "stats": '1 "x-a" 9 200\n2 "y-a" 9 200'}.items():
        Path(name).write_text(text)
    edited(tool, 'LS stats\nRO 10\nQS "L" {x-*,z-*}\nTB 50 a_ {*-a.state[2]}\nST trees')
    Path("out").replace("defs")
    assert edited(tool, "LT trees\nAU full").units == ("z-a", "y-a")
    assert gaussian("out", "z-a") == [-5, 1]


@pytest.mark.parametrize(
    ("line", "words"), [("RC 2 tree", "(adaptation) is not"), ("MU 2 {a.transP}", "takes mixture"), ("TI x {a", "ends")]
)
def test_a_bad_script_names_its_line_and_writes_nothing(tool, line, words):
    Path("script").write_text(f"TR 0\n{line}")
    error = tool("HHEd -H defs -w out script list", fails=True).err
    assert "script:2: " in error and words in error and not Path("out").exists()
