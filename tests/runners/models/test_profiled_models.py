import pytest

from perfdb.runners.models.measure import profile
from perfdb.runners.models.request import ModelRequest


@pytest.mark.parametrize(("backend", "operator"), [("torch", "aten::addmm"), ("onnx", "Gemm")])
def test_a_real_profile_is_read_with_its_steps_and_operators(db, folder, classifier, backend, operator):
    (folder / "out").mkdir()
    profile(ModelRequest(backend, classifier, threads=1, warmup_seconds=0), "out", lambda work: work())
    explanation = db.why(paths=("out", "out"))
    products = [one for one in explanation.attribution.sites if one.site.operator.endswith(operator)]
    assert [(one.head_calls, bool(one.site.modules and one.site.inputs)) for one in products] == [(1, True)] * 2
    assert (explanation.causes, explanation.steps[0] >= 7) == ([], True)
