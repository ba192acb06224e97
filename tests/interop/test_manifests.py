"""`sayso manifest` writes what Slack's and Microsoft's schemas accept, before any secret exists."""

import json
import struct
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from zipfile import ZipFile

import jsonschema
import pytest

SCHEMAS = Path(__file__).parents[3] / "shared/data"
APP_ID = "11111111-2222-4333-8444-555555555555"
AGENT = 'agents.support.secret = { env = "UNSET" }\n'
PUBLIC_URL = 'public_url = "https://example.com/sayso"\n'
SOCKET = 'slack = { bot_token = { env = "UNSET" }, app_token = { env = "UNSET" } }\n'
TEAMS = f"""
    [teams]
    app_id = "{APP_ID}"
    tenant_id = "66666666-7777-4888-8999-000000000000"
    client_secret = {{ env = "UNSET" }}
"""


@pytest.fixture
def manifest(binary, tmp_path):
    def run(config, *arguments, status=0):
        (tmp_path / "sayso.toml").write_text(AGENT + config)
        command = [binary, "manifest", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def assert_passes(document, schema):
    path = SCHEMAS / schema
    if not path.exists():
        pytest.skip(f"no schema at {path}")
    schema = json.loads(path.read_bytes())
    # `jsonschema.validate` would first refuse the schema, for patterns that Python cannot read.
    validator = jsonschema.validators.validator_for(schema)(schema)
    validator.validate(document)
    assert not validator.is_valid(document | {"misspelt": True})


@pytest.mark.parametrize(
    ("config", "flags", "request_url"),
    [
        (PUBLIC_URL, [], "https://example.com/sayso/slack/interactions"),
        (PUBLIC_URL, ["--socket"], None),
        ("", ["--socket"], None),
        (SOCKET, [], None),
    ],
)
def test_the_slack_app(manifest, config, flags, request_url):
    app = json.loads(manifest(config, "slack", *flags))

    assert app["settings"]["socket_mode_enabled"] == (request_url is None)
    assert app["settings"]["interactivity"]["is_enabled"]
    assert app["settings"]["interactivity"].get("request_url") == request_url
    [command] = app["features"]["slash_commands"]
    events = app["settings"]["event_subscriptions"]
    for url, route in [(command.get("url"), "commands"), (events.get("request_url"), "events")]:
        assert url == (request_url and request_url.replace("interactions", route))
    assert_passes(app, "slack/schemas/manifest.schema.1.0.0.json")


def test_the_link_creates_the_same_slack_app(binary):
    command = [binary, "manifest", "slack", "--socket"]
    done = subprocess.run(command, env={}, capture_output=True, text=True, check=True)

    link = urlsplit(done.stderr.split()[-1])
    [manifest] = parse_qs(link.query)["manifest_json"]
    assert (link.netloc, json.loads(manifest)) == ("api.slack.com", json.loads(done.stdout))


def test_the_teams_package(manifest, tmp_path):
    link = 'tools.refund.fields.order.link = "https://shop.example.org/orders/{order}"\n'
    advice = manifest(PUBLIC_URL + link + TEAMS, "teams")

    assert "https://example.com/sayso/teams/messages" in advice
    with ZipFile(tmp_path / "sayso-teams.zip") as package:
        app = json.loads(package.read("manifest.json"))
        assert set(package.namelist()) == {"manifest.json", *app["icons"].values()}
        for icon, side in [("color", 192), ("outline", 32)]:
            header = struct.unpack_from(">x3s12xII", package.read(app["icons"][icon]))
            assert header == (b"PNG", side, side)
    assert app["validDomains"] == ["example.com", "shop.example.org"]
    assert app["supportsChannelFeatures"] == "tier1"
    [bot] = app["bots"]
    assert (app["id"], bot["botId"], bot["scopes"]) == (APP_ID, APP_ID, ["team", "personal"])
    assert_passes(app, "teams/teams-manifest-1.29.schema.json")


def test_the_teams_package_goes_where_it_is_told_and_is_the_same_each_time(manifest, tmp_path):
    for name in ["a.zip", "a.zip", "b.ZIP"]:
        assert name in manifest(PUBLIC_URL + TEAMS, "teams", "--output", name)

    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.ZIP").read_bytes()


@pytest.mark.parametrize(
    ("config", "arguments", "cause"),
    [
        ("", ["slack"], "--socket"),
        (PUBLIC_URL, ["teams"], "app_id"),
        (TEAMS, ["teams"], "public_url"),
        ('public_url = "http://127.0.0.1:8470"' + TEAMS, ["teams"], "https://"),
        (PUBLIC_URL + TEAMS, ["teams", "--output", "sayso.toml"], ".zip"),
        (PUBLIC_URL + TEAMS, ["teams", "--output", "absent/app.zip"], "absent/app.zip"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(manifest, tmp_path, config, arguments, cause):
    assert cause in manifest(config, *arguments, status=1)

    assert [path.read_text() for path in tmp_path.iterdir()] == [AGENT + config]
