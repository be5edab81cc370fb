import json

import pytest

from memory_workers.errors import InvalidInput, NotFound
from memory_workers.maintenance.transfer import Imported, export_memory, import_memory
from tests.support.residue import stores_holding
from tests.support.steps import take_in


def exported(night, tenant="default", user=None):
    return json.loads(json.dumps(list(export_memory(night.backend, tenant, user))))


def live_a_little(night):
    memory = night.memory
    night.say("I like jigsaws.", "I live in Leeds.", "I work at Vantablue Systems.", ago=400)
    night.say("I moved to York.", "I probably like opera.", "If I lived in Paris I'd be happy.", "I like hip hop.")
    night.say("I like hiphop.", "My phone is a Pixel 8.", "Remember this: the gate code changes on Mondays.")
    night.say("What is your order number?", role="assistant", user="v")
    night.say("13800138000", "我对花生过敏，手机号13912345678", user="v")
    memory.record_episode("v", "退款已批准", entities=["7731"], at="2026-12-01T10:00+08:00")
    memory.feedback("v", "down", reason="too_long", context_id=night.context("花生", user="v").id)
    memory.correct("u", night.fact("Pixel 8").id, "Pixel 9")
    memory.forget("u", about="Vantablue Systems")
    night.settle()
    night.run("merge")
    night.run("expire")


def test_a_round_trip_changes_nothing(start_night):
    source, target = start_night(), start_night()
    live_a_little(source)
    records = exported(source)
    assert "Vantablue" not in json.dumps(records)
    assert set(source.states().values()) == {"active", "pending", "superseded", "expired"}
    events = sum(record["type"] == "event" for record in records)
    assert import_memory(target.backend, "default", records).events == events
    target.settle()
    assert exported(target) == records
    assert "花生" in target.memory.search("v", "花生")[0].text
    assert target.run("audit") == {"users_checked": 2}
    for night in (source, target):
        assert import_memory(night.backend, "default", records) == Imported(already_stored=events)
        assert exported(night) == records


def test_a_copy_in_another_tenant_leaves_the_original_alone_whatever_the_file_claims(night):
    night.say("I live in Leeds.", "I moved to York.")
    records = exported(night)
    import_memory(night.backend, "copy", records)
    import_memory(night.backend, "renamed", [records[0] | {"tenant": "renamed"}, *records[1:]])
    assert exported(night) == records
    for tenant in ("copy", "renamed"):
        old, new = night.memory.for_tenant(tenant).facts("u", history=True)
        assert (old.value, old.superseded_by, new.state) == ("Leeds", new.id, "active")


def test_an_import_joins_what_is_there_and_finishes_what_was_unread(start_night):
    source, target = start_night(), start_night()
    source.say("I live in Leeds.", ago=9)
    source.memory.record("u", "s", "user", "I like kites.")
    take_in(source.backend)
    target.say("I live in York.", ago=1)
    import_memory(target.backend, "default", exported(source))
    target.settle()
    assert target.states() == {"Leeds": "superseded", "York": "active", "kites": "active"}


def test_an_import_brings_back_nothing_erased_or_forgotten(night):
    night.say("I'm allergic to quandong.", user="gone")
    night.say("I live in Llandudno.", "Is Llandudno sunny?")
    records = exported(night)
    night.memory.erase("gone")
    night.memory.forget("u", about="Llandudno")
    assert import_memory(night.backend, "default", records) == Imported(already_stored=2, erased=1)
    assert stores_holding(night.backend, "quandong") == []
    assert stores_holding(night.backend, "Llandudno") == ["forgettings", "snapshots"]
    with pytest.raises(NotFound):
        export_memory(night.backend, "default", "gone")


def test_an_import_masks_what_it_stores(start_night):
    source, target = start_night(mask="none"), start_night()
    source.say("Remember this: the landlord's number is 13912345678.", "I live in Leeds, mail lin.qiao@example.com")
    source.say("If I lived in Paris I'd use lin.qiao@example.com")
    import_memory(target.backend, "default", exported(source))
    assert stores_holding(target.backend, "13912345678") == stores_holding(target.backend, "lin.qiao") == []
    assert sorted(target.states()) == ["Leeds", "the landlord's number is [phone]"]


def test_a_damaged_export_is_refused_with_its_place_and_stores_no_half_user(night):
    night.say("I live in Leeds.")
    head, event, *rest = exported(night)
    (claim,) = event["claims"]
    damaged = {
        "cut short after record 2": [head, event],
        "Record 1 is out of place": [event, *rest],
        "Record 3 is out of place": [head, event, head],
        r"Record 1 .*\$\.version": [head | {"version": 2}],
        r"Record 2 .*\$\.role": [head, event | {"role": "my secret"}, *rest],
        r"Record 2 .*\$\.content": [head, event | {"content": "my secret\0"}, *rest],
        "Record 2 .*future": [head, event | {"at": "2999-01-01T00:00:00Z"}, *rest],
        "user 1 in the export contradict": [head, event | {"claims": [claim, claim | {"subject": "secret"}]}, *rest],
        "Record 1 .*`ingest`": [{"user_id": "u", "role": "user", "content": "my secret"}],
    }
    for message, records in damaged.items():
        with pytest.raises(InvalidInput, match=message) as refusal:
            import_memory(night.backend, "copy", records)
        assert "secret" not in str(refusal.value)
    assert exported(night, "copy") == []


def test_an_export_that_is_cut_between_two_users_is_noticed_and_one_with_no_such_mark_still_imports(night):
    night.say("I live in Leeds.")
    night.say("I live in York.", user="v")
    records = exported(night)
    with pytest.raises(InvalidInput, match="the users after that are missing"):
        import_memory(night.backend, "cut", records[: 1 + records[0]["records"]])
    assert [fact.value for fact in night.memory.for_tenant("cut").facts("u")] == ["Leeds"]
    unmarked = [{name: value for name, value in record.items() if name != "more_users"} for record in records]
    assert import_memory(night.backend, "old", unmarked).users == 2


def test_the_commands_carry_a_file_as_an_editor_saves_it(night):
    night.say("我住在北京")
    lines, file = night.cli("export", "u").splitlines(), night.system.folder / "u.jsonl"
    file.write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    assert night.cli("import", file, "--tenant", "copy").startswith("Imported 1 events and 1 facts")
    assert [fact.text for fact in night.memory.for_tenant("copy").facts("u")] == ["用户住在北京"]
    file.write_bytes("\n".join(lines).encode("utf-16"))
    assert "not UTF-8" in night.cli("import", file)
    assert "Line 2 is not JSON" in night.cli("import", "-", stdin=f"{lines[0]}\n{lines[1][:40]}")
