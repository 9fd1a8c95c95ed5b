"""The reference commands for features, model editing and training, through the linked tools."""

import numpy as np

from hmmkit.formats import read_parameter_header, read_parameters


def assert_same_features(ours, theirs):
    assert read_parameter_header(ours) == read_parameter_header(theirs)
    np.testing.assert_allclose(read_parameters(ours).frames, read_parameters(theirs).frames, rtol=1e-3, atol=1e-3)


def test_parameters_to_parameters_by_hcopy(tool, reference, tmp_path):
    tool(f"HCopy -C {reference}/features/expand.cfg {reference}/features/yes16k.mfcc_0_k.htk out")
    assert_same_features(tmp_path / "out", reference / "features/yes16k.deltas_added.htk")
