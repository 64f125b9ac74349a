"""Every verdict recorded from the real scheduler, API server, kubelet, controllers and Kueue."""

import os
from pathlib import Path

import pytest

from tests.conformance.replay import differences, read_cases

CASES = [case for path in sorted((Path(__file__).parent / "cases").glob("*.gz")) for case in read_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_same_answer_as_the_real_component(case, tmp_path, request, monkeypatch):
    if "workload" in case and not os.environ.get("ALIBABA_TRACE"):
        monkeypatch.setenv("ALIBABA_TRACE", str(request.getfixturevalue("shared") / "bench/alibaba-gpu-2023"))
    assert differences(case, tmp_path)[:5] == []
