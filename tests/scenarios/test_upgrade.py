"""A database of release 0.1 opens whole."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.scenarios.released import ASKED, DRAFT, RESULT
from tests.support.services import Postgres


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_drafts_shapes_and_queued_counts_survive_the_upgrade(tmp_path, database):
    env = {**os.environ, "STOWPLAN_DATA_DIR": str(tmp_path), "DJANGO_SETTINGS_MODULE": "planner.settings"}
    with ExitStack() as stack:
        if database == "postgresql":
            env["DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
        command = [sys.executable, "-m", "tests.scenarios.released"]
        done = subprocess.run(command, env=env, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "drafts": [DRAFT] * 4,
        "asked": [ASKED] * 2,
        "errors": ["The draft has a mistake, which the editor shows to planners.", "token-of-old"],
        "fit": RESULT,
        "results": [RESULT] * 2,
        "count": ["queued", True],
        "next_shape": 2,
        "old_tables": [],
    }
    assert not [path for path in tmp_path.iterdir() if path.is_file() and b"-of-old" in path.read_bytes()]
