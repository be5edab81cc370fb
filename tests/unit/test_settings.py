import pytest

from memory_workers import Misconfigured, Settings
from memory_workers.local.shared_settings import record_shared_settings, shared_settings
from tests.support import settings_page


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page(), settings_page.__doc__


def test_a_dotenv_file_as_windows_saves_it_is_read_and_the_environment_wins(tmp_path, monkeypatch):
    lines = ["MEMORY_WORKERS_MAX_ATTEMPTS=3", "", "memory_workers_llm_model = 'qwen' ", "MEMORY_WORKERS_HTTP_PORT=1"]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMORY_WORKERS_HTTP_PORT", "2")
    settings = Settings.load()
    assert (settings.max_attempts, settings.llm_model, settings.http_port) == (3, "qwen", 2)


def test_a_value_out_of_range_names_its_variable():
    with pytest.raises(Misconfigured, match=r"<= 1\.0 for MEMORY_WORKERS_MIN_CONFIDENCE"):
        Settings.load(min_confidence=70)


def test_a_joining_worker_is_told_the_settings_of_up_whatever_the_asker_has(tmp_path):
    record_shared_settings(Settings.load(home=str(tmp_path), llm_model="qwen", llm_api_key="k", http_port=1))
    assert shared_settings(Settings.load(home=str(tmp_path))) == {"llm_model": "qwen", "llm_api_key": "k"}
    assert (tmp_path / "settings.json").stat().st_mode & 0o077 == 0
