"""Verdicts of kubelet 1.34.3 on what the main recordings leave out.

They cover align-by-socket, distribute-cpus-across-cores, and distribute-cpus-across-numa on 8 NUMA nodes.
"""

from pathlib import Path

import pytest

from tests.conformance.replay import differences, read_cases

CASES = read_cases(Path(__file__).with_name("cpu-options.jsonl.gz"))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_same_cpus_as_the_real_kubelet(case, tmp_path):
    assert differences(case, tmp_path) == []
