"""Finding and downloading a model. The hub is a stand-in here."""

import subprocess
import sys
import threading
import time

import pytest

import gpucore

hub = pytest.importorskip("huggingface_hub", reason="needs the extra `model`")


@pytest.fixture
def requests(monkeypatch, tmp_path):
    """What is asked of a hub that sends 1,000 bytes in ten slow steps."""
    asked = []

    def download(repository, file, revision, tqdm_class):
        asked.append((repository, file, revision))
        with tqdm_class(total=1000) as bar:
            for _ in range(10):
                time.sleep(0.04)
                bar.update(100)
        return str(tmp_path / "snapshots" / revision / file)

    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)
    return asked


def test_only_the_configuration_and_safetensors_are_fetched_at_a_fixed_revision(requests):
    reports = []
    revision = gpucore.fetch_model("sam2.1-small", progress=reports.append)
    assert len(revision) == 40
    assert requests == [
        ("facebook/sam2.1-hiera-small", file, revision) for file in ("config.json", "model.safetensors")
    ]
    assert any(report.total == 1000 and report.done > 0 for report in reports)


def test_a_download_can_be_cancelled(requests):
    cancel = threading.Event()
    with pytest.raises(gpucore.Cancelled):
        gpucore.fetch_model("sam2.1-small", progress=lambda _: cancel.set(), cancel=cancel)
    assert len(requests) == 1


def test_a_failed_download_names_its_cause(requests, monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("No route to host.\nMore that nobody needs.")

    monkeypatch.setattr(hub, "hf_hub_download", refuse)
    with pytest.raises(gpucore.ModelError, match=r"could not be downloaded .*: No route to host\.$"):
        gpucore.fetch_model("sam2.1-small")


def test_a_name_or_a_folder_that_is_no_model_is_refused(requests, tmp_path):
    with pytest.raises(gpucore.ModelError, match=r"Give sam2\.1-tiny"):
        gpucore.load_model("tiny", backend="cpu")
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(gpucore.ModelError, match=r"lacks model\.safetensors"):
        gpucore.load_model(str(tmp_path), backend="cpu")
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(gpucore.ModelError, match="damaged"):
        gpucore.load_model(str(tmp_path), backend="cpu")
    assert requests == []


def test_without_a_model_pytorch_is_never_imported():
    code = "import sys, gpucore; gpucore.LiveSegmentation, gpucore.segment; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
