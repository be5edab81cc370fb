import pytest

from memory_workers import Misconfigured, Settings
from memory_workers.local.supervisor import Supervisor
from memory_workers.settings import unknown_variables


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("log_level", "loud"),
        ("time_zone", "Mars/Base"),
        ("nightly_at", "25:00"),
        ("mask", "phones"),
        ("slots_file", "no-such-file.toml"),
        ("step_modules", "no_such_module"),
        ("recall_sources_off", "vektors"),
        ("embedding_model", "served-elsewhere"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_is_started(name, value, tmp_path):
    home = tmp_path / "home"
    with pytest.raises(Misconfigured, match=f"(?i){name}"), Supervisor(Settings.load(home=str(home), **{name: value})):
        pass
    assert not home.exists()


def test_a_misspelt_variable_is_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("MEMORY_WORKERS_LLM_MODLE=x\nMEMORY_WORKERS_HTTP_URL=y\nMEMORY_WORKERS_MASK=none\n")
    assert unknown_variables() == ["MEMORY_WORKERS_LLM_MODLE"]
