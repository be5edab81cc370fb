import pytest

from memory_workers import Misconfigured, Settings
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
