"""Loaded before Django, so that no test touches a real data folder or inherits its settings."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("PCP_") or name == "PORT"]:
    del os.environ[name]
os.environ["PCP_DATA_DIR"] = tempfile.mkdtemp(prefix="retinue-tests-")
os.environ["PCP_INSTANCE_SECRET"] = "a secret that is used only by the tests"
atexit.register(shutil.rmtree, os.environ["PCP_DATA_DIR"], ignore_errors=True)
