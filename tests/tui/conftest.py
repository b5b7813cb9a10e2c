import pytest

from tests.support.fake_hub import hub  # noqa: F401


@pytest.fixture(autouse=True)
def no_real_models(request, tmp_path, monkeypatch):
    """No test here sees the user's models, or any Hub but its own."""
    if request.node.get_closest_marker("real_model"):
        return
    request.getfixturevalue("hub")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))
    monkeypatch.setenv("LLAMA_CACHE", str(tmp_path / "llama.cpp"))
