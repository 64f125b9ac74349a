"""The product's settings, with a throwaway data directory and a fast password hash."""

import atexit
import os
import shutil
import tempfile

os.environ["STOWPLAN_DATA_DIR"] = tempfile.mkdtemp(prefix="stowplan-test-")
atexit.register(shutil.rmtree, os.environ["STOWPLAN_DATA_DIR"], ignore_errors=True)

from planner.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file first
