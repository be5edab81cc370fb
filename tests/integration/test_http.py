import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from memory_workers.local.first_key import prepare_sign_in
from memory_workers.local.home import Home
from memory_workers.operations.keys import create_key, revoke_key
from memory_workers.operations.overview import Spend, read_samples, sample
from tests.support.residue import stores_holding
from tests.support.web import api_for, caller, console_for, guess, new_tenant, sql, start_run

ROOT = Path(__file__).parents[2]


@pytest.fixture
def api(system, memory):
    return api_for(system, memory)


def turn(content, user="u", **fields):
    return {"user_id": user, "session_id": "s", "role": "user", "content": content, **fields}


def walk(api, path, **params):
    items, page = [], {"next": None}
    while page["next"] or not items:
        page = api.get(path, params=params | ({"cursor": page["next"]} if page["next"] else {})).json()
        assert 1 <= len(page["items"]) <= params["limit"]
        items += page["items"]
    return items


def scrape(api):
    families = text_string_to_metric_families(api.get("/metrics").raise_for_status().text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_a_message_is_edited_or_deleted_by_an_event_and_a_chat_is_forgotten(api, memory):
    said = [turn("I live in Leeds", event_id="a"), turn("I'm vegan", event_id="b"), turn("I'm 47", session_id="t")]
    changes = [{"type": "edit", "event_id": "a", "content": "I live in York"}, {"type": "delete", "event_id": "b"}]
    api.post("/v1/events", json=said + [change | {"user_id": "u"} for change in changes]).raise_for_status()
    assert memory.wait(120)
    assert [fact["value"] for fact in api.post("/v1/users/u/forget", json={"session_id": "t"}).json()["facts"]] == [
        "47"
    ]
    assert [fact.value for fact in memory.facts("u", history=True)] == ["York"]


def test_what_is_published_comes_back_as_facts_and_in_a_context(api):
    published = api.post("/v1/events", json=[turn("我住在北京", event_id="m-1"), turn("I'm allergic to peanuts.")])
    assert (published.status_code, published.json()["event_ids"][0]) == (202, "m-1")
    assert api.post("/v1/wait").json() == {"done": True}
    assert {fact["value"] for fact in api.get("/v1/users/u/facts").json()["items"]} == {"北京", "peanuts"}
    assert "北京" in api.post("/v1/users/u/context", json={"query": "我住在哪里？"}).json()["text"]


def test_ids_with_slashes_spaces_percent_signs_and_chinese_stay_apart(api, memory):
    users = ["a/b", "a%2Fb", "a/facts", "a", "张 三", "a+b", "a b", "a?b#c"]
    for number, user in enumerate(users):
        api.post(f"/v1/users/{quote(user, safe='')}/facts", json={"text": f"Town{number}", "slot": "city"})
    assert [memory.facts(user)[0].value for user in users] == [f"Town{number}" for number in range(len(users))]
    api.delete("/v1/users/a%2Fb").raise_for_status()
    assert {user["user_id"] for user in walk(api, "/v1/users", limit=3)} == set(users) - {"a/b"}


def test_a_byte_order_mark_half_an_emoji_and_nul_are_taken_in_stride(api, memory):
    body = b"\xef\xbb\xbf" + json.dumps(turn("I live in Leeds. \ud83d\x00")).encode()
    assert api.post("/v1/events", content=body).status_code == 202
    assert memory.wait(120)
    assert "Leeds" in api.post("/v1/users/u/context", content=json.dumps({"query": "Where do I live? \ud83d\x00"})).text


@pytest.mark.parametrize(
    ("request_line", "body", "status", "cause"),
    [
        ("POST /v1/events", b"{", 422, "not JSON"),
        ("POST /v1/events", [turn("Fine"), turn("Bad", role="private")], 422, "Event 2: `role`"),
        ("POST /v1/events", [turn("x")] * 1001, 422, "at most 1,000 events"),
        ("POST /v1/events", b" " * 2_000_001, 413, "2,000,000 bytes"),
        ("POST /v1/users/u/context", b" " * 2_000_001, 413, "2,000,000 bytes"),
        ("POST /v1/users/u/context", b"[" * 100_000, 422, "nested"),
        ("POST /v1/users/u/context", b"private", 422, "not JSON"),
        ("POST /v1/users/u/context", {"query": ["private"]}, 422, "`query`"),
        ("POST /v1/users/u/forget", {"about": "private", "preveiw": True}, 422, "`preveiw`"),
        ("POST /v1/import", b"\nprivate", 422, "Line 2"),
        ("GET /v1/users/u/facts?as_of=2027-01-02T10:00", b"", 422, "`as_of` needs a time zone"),
        ("GET /v1/users/u/facts?session_id=%00", b"", 422, "control character"),
        ("GET /v1/users/%FF/facts", b"", 422, "`user_id`"),
        ("DELETE /v1/users/u?fact_id=1", b"", 422, "query parameter"),
        ("DELETE /v1/users/u/", b"", 404, "Not Found"),
        ("GET /v1/facts/none", b"", 404, "no fact"),
        ("PUT /v1/events", b"", 405, "Not Allowed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause_in_the_one_format_and_stores_nothing(
    api, memory, request_line, body, status, cause
):
    reply = api.request(*request_line.split(), content=body if isinstance(body, bytes) else json.dumps(body))
    assert (reply.status_code, list(reply.json()["error"])) == (status, ["code", "message"])
    assert cause in reply.json()["error"]["message"]
    assert "private" not in reply.text
    assert memory.session("u", "s").turns == []


def test_pages_hold_everything_once_even_when_an_item_goes_between_them(api, memory):
    facts = [memory.remember("u", food, slot="likes")[0].id for food in ("tea", "jam", "pie", "gin", "oil")]
    first = api.get("/v1/users/u/facts", params={"limit": 2}).json()
    memory.forget("u", fact_id=facts[0])
    rest = api.get("/v1/users/u/facts", params={"cursor": first["next"]}).json()
    assert ([fact["id"] for fact in first["items"] + rest["items"]], rest["next"]) == (facts, None)
    assert api.get("/v1/users/u/facts", params={"as_of": 1_700_000_000}).json()["items"] == []
    runs = [memory.runs.start("u", "Look", ["find_the_order"]) for _ in range(5)]
    assert [run["id"] for run in walk(api, "/v1/runs", limit=2)] == runs[::-1]
    memory.erase("u")


def test_chats_are_listed_with_the_one_last_spoken_in_first(api, memory):
    for day, chat in enumerate(["early", "x" * 256, "late", "early"], 1):
        memory.record("u", chat, "user", "Hello", at=f"2026-03-0{day}T10:00Z")
    memory.record_episode("u", "Refund approved")
    assert memory.wait(120)
    assert [(chat.id, chat.turns) for chat in memory.sessions("u")] == [("early", 2), ("late", 1), ("x" * 256, 1)]
    assert [chat["id"] for chat in walk(api, "/v1/users/u/sessions", limit=1)] == ["early", "late", "x" * 256]
    assert memory.sessions("nobody") == []


def test_erasing_a_mistyped_id_says_so_and_bars_nothing(api, memory):
    memory.remember("ann", "Leeds", slot="city")
    paths = ["Ann", "ann", "ann", "bob?missing_ok=true"]
    assert [api.delete(f"/v1/users/{path}").status_code for path in paths] == [404, 200, 404, 200]
    for user in ("Ann", "bob"):
        memory.record(user, "s", "user", "I live in York.", at="2026-03-01T10:00Z")
    assert memory.wait(120)
    assert (len(memory.facts("Ann")), len(memory.facts("bob"))) == (1, 0)


def test_an_answer_to_a_question_that_has_passed_is_a_conflict(api, memory):
    path = f"/v1/runs/{start_run(memory, 'u', 'Return it', ['agree_a_day'])}"
    answer = {"answer": "Friday", "version": api.get(path).json()["version"]}
    replies = [api.post(f"{path}/answer", json=body) for body in ({"answer": "Friday"}, answer, answer)]
    assert [reply.status_code for reply in replies] == [422, 200, 409]
    assert replies[-1].json()["error"]["code"] == "conflict"
    memory.erase("u")


def test_an_export_imports_into_the_other_key_s_tenant_and_may_exceed_other_bodies(system, api, memory):
    memory.remember("u", "Leeds", slot="city")
    other = new_tenant(system)
    padded = api.get("/v1/export").content.replace(b"\n", b"\r\n") + b" " * 2_000_000
    assert api_for(system, other).post("/v1/import", content=padded).json()["users"] == 1
    assert [fact.value for fact in other.facts("u")] == ["Leeds"]


def test_a_key_is_stored_hashed_and_is_dead_everywhere_once_revoke_returns(system, memory):
    secret = system.cli("keys", "create", memory.tenant, "--name", "shop").stdout.strip()
    api, console = caller(system, secret), caller(system)
    console.post("/console/sign-in", data={"key": secret})
    assert (api.get("/v1/users").status_code, console.get("/console/users").status_code) == (200, 200)
    assert stores_holding(system.backend, secret.split("_")[-1]) == []
    (listed,) = json.loads(system.cli("keys", "list", memory.tenant, "--json").stdout)
    system.cli("keys", "revoke", listed["id"])
    assert (api.get("/v1/users").status_code, console.get("/console/users").status_code) == (401, 401)


def test_the_first_operator_key_stays_in_a_private_file_until_it_is_revoked(system, scratch):
    path, advice = scratch / "operator.key", prepare_sign_in(system.settings, Home(scratch))
    secret = path.read_text().strip()
    assert (str(path) in advice, secret in advice, path.stat().st_mode & 0o777) == (True, False, 0o600)
    assert caller(system, secret).get("/v1/status").status_code == 200
    assert prepare_sign_in(system.settings, Home(scratch)) == advice
    revoke_key(system.backend, secret)
    assert str(path) not in prepare_sign_in(system.settings, Home(scratch))
    assert path.read_text().strip() == secret


def test_publishing_outlives_postgres_and_is_limited_in_rate(start_system):
    system = start_system(processes=["http"], own_servers=True, http_requests_per_minute=5)
    api, unseen = api_for(system, system.memory), create_key(system.backend, "default")
    assert api.post("/v1/events", json=turn("Before")).status_code == 202
    assert caller(system).get("/healthz").json() == {"healthy": False}  # HTTP lives, but nothing takes the work
    system["postgres"].kill()
    assert api.post("/v1/events", json=turn("During")).status_code == 202
    assert [turn.content for turn in system.memory.session("u", "s").turns] == ["Before", "During"]
    for refused in (api.get("/v1/users/u/facts"), caller(system, unseen).post("/v1/events", json=turn("x"))):
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "unavailable")
        assert "127.0.0.1" not in refused.text
    assert scrape(api) == {("memory_workers_healthy",): 0}
    assert [caller(system).get(path).status_code for path in ("/healthz", "/livez")] == [503, 204]
    last = [api.post("/v1/events", json=turn("More")) for _ in range(5)][-1]
    assert (last.status_code, int(last.headers["retry-after"]) > 0) == (429, True)


def test_metrics_follow_the_pool_for_a_monitor_and_only_the_tenant_for_others(system, api, memory, eventually):
    monitor = api_for(system, memory, "monitor")
    before = scrape(monitor)
    memory.record("u", "s", "user", "I live in Leeds.")
    for series in (
        ("memory_workers_events_total", "stored"),
        ("memory_workers_claims_total", "rules", "kept"),
        ("memory_workers_latency_seconds_count", "rules"),
    ):
        eventually(lambda series=series: scrape(monitor).get(series, 0) > before.get(series, 0), 60)
    assert api.get("/healthz").status_code == 200
    assert {name for name, *_ in scrape(api) if "_tenant_" not in name} == {"memory_workers_healthy"}


def test_the_alert_rules_and_the_manual_name_only_metrics_that_exist(system, api, memory):
    exposed = api_for(system, memory, "monitor").get("/metrics").text + api.get("/metrics").text
    known = set(re.findall(r"# TYPE (\w+)", exposed))

    def named_in(path):
        return set(re.findall(r"memory_workers_\w+?(?=(?:_bucket)?\b)", (ROOT / path).read_text()))

    assert set() < named_in("deploy/alerts.yml") <= known
    assert named_in("docs/monitoring.md") == known


def test_samples_count_the_backlog_and_each_model_call_once(idle_memory, backend):
    idle_memory.record("u", "s", "user", "Hello")
    call = "INSERT INTO model_calls (purpose, model, prompt_tokens, at) VALUES ('extract', 'm', 70, :at)"
    sql(idle_memory, text(call), at=datetime.now(UTC) - timedelta(seconds=9))
    taken = [sample(backend), sample(backend)]
    assert read_samples(backend.redis) == taken
    assert [(one.backlog, one.spend) for one in taken] == [(1, Spend(calls=1, prompt_tokens=70))] * 2


def test_the_console_shows_quotes_history_and_markup_as_text(system, memory):
    user = '<b>/"张 三'
    memory.record(user, "s", "user", "I live in Leeds.", at="2026-03-01T10:00Z")
    memory.record(user, "s", "user", "I moved to Bristol.")
    memory.remember(user, "<script>alert(1)</script>", slot="likes")
    assert memory.wait(120)
    page = console_for(system, memory).get("/console/user", params={"user": user})
    assert all(words in page.text for words in ("I moved to Bristol", "Leeds", "2026-03-01", "&lt;script&gt;"))
    assert not re.search("<script|<b>", page.text)
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_a_form_that_is_sent_twice_at_once_acts_once_and_tells_both_what_it_did(system, memory):
    console = console_for(system, memory)
    form = {"showing": "1", "verdict": "accept", "chosen": [guess(memory, "u", thing) for thing in ("tea", "jam")]}

    def notice(form):
        page = console.post("/console/review?back=/console/review", data=console.form | form, follow_redirects=True)
        return re.search('role="status">(.*?)<', page.text)[1]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(notice, [form, form])) == ["Items settled: 2."] * 2
    assert notice(form | {"showing": "2"}) == "Items settled: 0. Settled or gone already: 2."


@pytest.mark.parametrize("signed_out", [False, True])
def test_a_refused_form_comes_back_as_typed_and_redis_cannot_read_it(system, memory, signed_out):
    memory.remember("u", "Leeds", slot="city")
    console, form = console_for(system, memory), {"form": "merge", "into": "imogen@example.org"}
    path, proof = ("sign-in?", {"key": console.secret}) if signed_out else ("user/merge?user=u&", console.form)
    back = quote("/console/user?user=u")
    page = console.post(f"/console/{path}back={back}", data=form | proof, follow_redirects=True)
    assert 'value="imogen@example.org"' in page.text
    assert stores_holding(system.backend, "imogen@") == []


def test_an_operator_sees_the_pool_and_any_tenant_in_either_language(system, memory):
    memory.remember("someone", "Leeds", slot="city")
    console = console_for(system, new_tenant(system), "operator")
    assert "Throughput" in console.get("/").text
    assert "吞吐量" in console.get("/", headers={"Accept-Language": "zh-CN,zh;q=0.9"}).text
    assert "someone" in console.get("/console/users", params={"tenant": memory.tenant, "lang": "zh"}).text
    assert "吞吐量" in console.get("/").text
    assert console_for(system, memory).get("/").headers["location"] == "/console/users"


def test_the_console_refuses_other_sites_a_wrong_confirmation_and_a_closed_session(system, memory):
    memory.remember("u", "Leeds", slot="city")
    console = console_for(system, memory)
    for foreign in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "null"}):
        erase = console.post("/console/user/erase?user=u", data=console.form | {"confirmation": "u"}, headers=foreign)
        sign_in = caller(system).post("/console/sign-in", data={"key": console.secret}, headers=foreign)
        assert (erase.status_code, sign_in.status_code) == (403, 403)
    assert console.post("/console/user/erase?user=u", data=console.form | {"confirmation": "v"}).is_redirect
    assert len(memory.facts("u")) == 1
    cookies = dict(console.cookies)
    console.post("/console/sign-out", data=console.form)
    console.cookies.update(cookies)
    assert console.get("/console/users").status_code == 401
    publisher = create_key(system.backend, memory.tenant, "publish")
    assert caller(system).post("/console/sign-in", data={"key": publisher}).status_code == 401
