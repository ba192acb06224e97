"""Slack's own libraries agree with what sayso and the stand-in Slack exchange."""

import re
from unittest.mock import patch

from slack_bolt import App, BoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View
from slack_sdk.signature import Clock


def assert_blocks_parse(blocks):
    for block in blocks:
        parsed = Block.parse(block)
        assert parsed is not None, f"unknown to slack-sdk: {block}"
        # `to_dict` validates, and leaves out the elements that the SDK does not know.
        assert len(parsed.to_dict().get("elements", [])) == len(block.get("elements", []))


def test_the_sdk_parses_every_card(recorded):
    for blocks in recorded("slack-messages"):
        assert_blocks_parse(blocks)


def test_the_sdk_parses_every_modal(recorded):
    for view in recorded("slack-modals"):
        assert View(**view).to_dict()["type"] == "modal"
        assert_blocks_parse(view["blocks"])


def dispatch(interaction, secret):
    """Gives Bolt's HTTP status, and the kind of listener that it ran for which user."""
    heard = []
    app = App(
        signing_secret=secret,
        authorize=lambda: AuthorizeResult(enterprise_id=None, team_id="T0HOME", bot_token="xoxb-"),
        process_before_response=True,
    )

    @app.block_action(re.compile(""))
    def on_click(ack, context):
        heard.append(("click", context.user_id))
        ack()

    @app.view_submission(re.compile(""))
    def on_submission(ack, context):
        heard.append(("submission", context.user_id))
        ack()

    @app.command("/sayso")
    def on_command(ack, context):
        heard.append(("command", context.user_id))
        ack()

    @app.event("app_home_opened")
    def on_home(context):
        heard.append(("home", context.user_id))

    headers = interaction["headers"]
    with patch.object(Clock, "now", return_value=int(headers["x-slack-request-timestamp"])):
        return app.dispatch(BoltRequest(body=interaction["body"], headers=headers)).status, heard


def test_bolt_accepts_every_click_and_submission_of_the_stand_in(recorded):
    kinds = set()
    for interaction in recorded("slack-interactions"):
        status, [(kind, user)] = dispatch(interaction, interaction["secret"])
        assert (status, user[0]) == (200, "U")
        kinds.add(kind)
    assert kinds == {"click", "submission"}


def test_bolt_accepts_the_commands_and_events_of_the_stand_in(recorded):
    sent = recorded("slack-commands") + recorded("slack-events")
    results = [dispatch(each, each["secret"]) for each in sent]
    assert {status for status, _ in results} == {200}
    assert {kind for _, heard in results for kind, _ in heard} == {"command", "home"}


def test_bolt_does_check_the_signature(recorded):
    assert dispatch(recorded("slack-interactions")[0], "another secret") == (401, [])
