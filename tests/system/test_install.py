"""The package works away from the checkout."""

import subprocess
import sys
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_pages_and_assets_from_a_folder_with_a_stray_config(instance):
    site = instance.folder / "site"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, ROOT], check=True, capture_output=True)
    (instance.folder / "config").mkdir()
    (instance.folder / "config/__init__.py").write_text("raise SystemExit('shadowed')")
    instance.environment["PYTHONPATH"] = str(site)

    instance.start([sys.executable, site / "bin/retinue", "serve"])
    assert "Admin token" in httpx.get(f"{instance.url}/login").text
    assert httpx.get(f"{instance.url}/static/css/base.css").status_code == 200
    where = instance.run(
        "shell", "-v0", "-c", "from config import settings as s; print(s.ASSET_DIR)"
    )
    assert where.stdout.strip() == str(site / "config")


def test_the_procfile_runs_the_service(instance):
    honcho = [sys.executable, "-m", "honcho"]
    instance.environment["PATH"] = f"{Path(sys.executable).parent}:{instance.environment['PATH']}"
    release = (ROOT / "Procfile").read_text().splitlines()[0].removeprefix("release: ")
    subprocess.run(
        release.split(), cwd=ROOT, env=instance.environment, check=True, capture_output=True
    )
    try:
        instance.start([*honcho, "start", "web", "worker", "beat"], cwd=ROOT)
        session_id, token = instance.new_session()
        with instance.client(token) as agent:
            assert agent.post(f"/agent/sessions/{session_id}/ingest", content="User: Q").is_success
    finally:
        instance.process.terminate()  # honcho's children are in groups of their own.
        instance.process.wait(60)
