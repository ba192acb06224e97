"""Mail arrives at a real SMTP server, and only for those who may decide."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager
from email import message_from_bytes, policy
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from sayso import Sayso
from servers import APPROVE, SECRET, Server, edit, eventually, free_port

ADA, MIA, OTTO, LEO = (f"{name}@example.com" for name in ["ada", "mia", "otto", "leo"])
PASSWORD, ENCODED = "open/sesame", "open%2Fsesame"
CONFIG = f"""
public_url = "https://sayso.example.com"
smtp = {{ url = "smtp://bot:{ENCODED}@127.0.0.1:PORT", from = "sayso <sayso@example.com>" }}
channels.approvals.email = true
agents.support.secret = "{SECRET}"
defaults.tier = "admin"

[[people]]
email = "{MIA}"
tier = "manager"
groups = ["finance"]

[[people]]
email = "{OTTO}"
tier = "operator"

[[people]]
email = "{LEO}"
tier = "manager"
groups = ["leads"]
"""
RULES = {
    "refund": 'tier = "manager"',
    "payroll": f'tier = "operator"\nprivate = true\nviewers = ["{ADA}", "{MIA}"]',
    "remind": 'remind_after = "2s"',
    "escalate": 'tier = "manager"\ngroups = ["finance"]\n'
    'escalate = { after = "2s", groups = ["leads"] }',
    "wire": 'tier = "operator"\nquorum = 2',
}
CONFIG += "".join(
    f'[[rules]]\nname = "{tool}"\ntools = ["{tool}"]\nverdict = "ask"\n{terms}\n'
    for tool, terms in RULES.items()
)
CONFIG += """
[[rules]]
name = "large-wires"
tools = ["wire"]
when = "args.amount > 100"
verdict = "ask"
tier = "manager"
"""

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")


class Mailbox:
    def __init__(self):
        self.port, self.password = free_port(), PASSWORD
        self.mails, self.refusals = [], {}

    @contextmanager
    def open(self):
        controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            authenticator=self.sign_in,
            auth_required=True,
            auth_require_tls=False,
        )
        controller.start()
        try:
            yield
        finally:
            controller.stop()

    def sign_in(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password.decode() == self.password, handled=False)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, _server, _session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return "250 OK"

    def readers(self):
        return sorted(address for addresses, _ in self.mails for address in addresses)

    def of(self, address):
        return [mail for addresses, mail in self.mails if address in addresses]


class MailingServer(Server):
    def submit(self, tool, arguments=None, **fields):
        agent = Sayso(self.url, "support", SECRET)
        return agent.submit([{"tool": tool, "arguments": arguments or {}}], **fields).id

    def notice(self, request):
        return self.admin.get(f"/requests/{request}").json()["notice"]

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "sayso.db", timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    def finish_mail(self):
        """Cuts short the quiet minute after each mail, until no job is left."""

        def is_done():
            self.sql("DELETE FROM lanes WHERE holder IS NULL")
            return not self.sql("SELECT id FROM jobs")

        eventually(is_done)


@pytest.fixture
def mailbox():
    return Mailbox()


@pytest.fixture
def smtp(mailbox):
    with mailbox.open():
        yield mailbox


@pytest.fixture
def server(binary, mailbox, tmp_path):
    with MailingServer(binary, tmp_path, CONFIG.replace("PORT", str(mailbox.port))) as server:
        yield server


def test_those_who_may_decide_get_a_link_and_no_arguments(smtp, server):
    request = server.submit("refund", {"iban": "DE0212"}, summary="A vase", requested_by=LEO)
    server.finish_mail()

    assert smtp.readers() == [ADA, MIA]
    [mail] = smtp.of(MIA)
    assert (mail["from"], mail["to"]) == ("sayso <sayso@example.com>", MIA)
    assert mail["subject"] == "Approval needed: a request from support"
    text = mail.get_content()
    assert "refund" in text
    assert f"https://sayso.example.com/requests/{request}" in text.split()
    assert "DE0212" not in text
    assert "vase" not in text
    assert server.notice(request) == {"status": "posted"}


def test_a_private_request_reaches_only_its_viewers_and_names_no_tool(smtp, server):
    server.submit("payroll")
    server.finish_mail()

    assert smtp.readers() == [ADA, MIA]
    [mail] = smtp.of(MIA)
    assert "payroll" not in mail["subject"] + mail.get_content()


def test_a_request_that_follows_a_question_says_who_asked_and_not_what(smtp, server, thread):
    server.submit("deploy", thread=thread)
    server.finish_mail()
    server.decide(thread, deploy={"action": "ask", "comment": "Why on a Friday?"})
    server.submit("deploy", thread=thread)
    server.finish_mail()

    first, second = (mail.get_content() for mail in smtp.of(ADA))
    assert "question" not in first
    assert f"It follows a question from {ADA}." in second
    assert "Friday" not in second


def test_an_agents_text_reaches_no_header_and_makes_no_link(smtp, server):
    server.submit("Bcc: x https://other.example", summary="a\r\nBcc: x@other.example")
    server.finish_mail()

    [(readers, mail)] = smtp.mails
    assert readers == [ADA]
    assert "other" not in str(mail.items())
    assert "Bcc[:] x https[:]//other[.]example" in mail.get_content()


def test_a_burst_becomes_one_digest_without_what_was_decided(smtp, server, thread):
    first = server.submit("deploy")
    eventually(lambda: server.notice(first)["status"] == "posted")
    burst = [server.submit("deploy") for _ in range(23)]
    decided = server.submit("deploy", thread=thread)
    eventually(lambda: len(server.sql("SELECT id FROM mail")) == 25)
    server.decide(thread, deploy=APPROVE)
    server.finish_mail()

    _, digest = smtp.of(ADA)
    text = digest.get_content()
    assert digest["subject"] == "Approval needed: 23 requests"
    assert "And 3 more." in text
    assert [each for each in [first, *burst, decided] if each in text] == burst[:20]
    assert [server.notice(each)["status"] for each in [burst[-1], decided]] == ["posted", "none"]


def test_mail_outlasts_an_outage_and_a_crash(mailbox, server):
    request = server.submit("deploy")
    eventually(lambda: "error" in server.notice(request))
    assert server.notice(request)["status"] == "pending"

    with server.down():
        assert mailbox.mails == []
    with mailbox.open():
        server.finish_mail()

    assert mailbox.readers() == [ADA]
    assert server.notice(request) == {"status": "posted"}


def test_a_bad_address_neither_holds_back_nor_repeats_the_others(smtp, server):
    smtp.refusals = {ADA: f"550 No {ADA} here", LEO: "451 Try later"}
    request = server.submit("refund")
    eventually(lambda: len(server.sql("SELECT id FROM mail WHERE status <> 'pending'")) == 2)
    eventually(lambda: server.sql("SELECT id FROM mail WHERE error LIKE '%451'"))
    assert smtp.readers() == [MIA]

    smtp.refusals = {}
    server.finish_mail()

    assert smtp.readers() == [LEO, MIA]
    assert server.notice(request) == {"status": "posted", "error": "the mail server answered 550"}


def test_a_request_that_nobody_may_decide_says_so(smtp, server):
    request = server.submit("deploy", requested_by=ADA)
    server.finish_mail()

    assert smtp.mails == []
    assert server.notice(request) == {
        "status": "failed",
        "error": "nobody in [[people]] may decide",
    }


@pytest.mark.parametrize(
    ("tool", "state", "readers"),
    [("remind", "Still waiting", [ADA, ADA]), ("escalate", "Escalated", [LEO, MIA, MIA])],
)
def test_chasing_mails_those_who_may_decide_by_then(smtp, server, tool, state, readers):
    server.submit(tool)
    eventually(lambda: len(server.sql("SELECT id FROM mail")) == len(readers))
    server.finish_mail()

    assert smtp.readers() == readers
    assert all(smtp.of(reader)[-1]["subject"].startswith(state) for reader in readers)


def test_a_vote_mails_nobody_and_an_edit_those_who_may_now_decide(smtp, server):
    for thread in ["voted", "edited"]:
        server.submit("wire", {"amount": 500}, thread=thread)
    server.finish_mail()
    assert set(smtp.readers()) == {ADA, LEO, MIA}
    smtp.mails.clear()

    server.decide("voted", wire=APPROVE)
    server.finish_mail()
    assert smtp.mails == []

    server.decide("edited", wire=edit(amount=5))
    server.finish_mail()
    assert smtp.readers() == [LEO, MIA, OTTO]


def test_a_wrong_password_is_reported_and_never_printed(binary, smtp, tmp_path, capfd):
    server = MailingServer(binary, tmp_path, CONFIG.replace("PORT", str(smtp.port)))

    def doctor():
        command = [Path(binary).resolve(), "doctor"]
        return subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)

    smtp.password = "another"
    with server:
        request = server.submit("deploy")
        eventually(lambda: server.notice(request)["status"] == "failed")
        refused = doctor()
        smtp.password = PASSWORD
        server.finish_mail()
        assert server.notice(request) == {"status": "posted"}

    assert refused.returncode == 1
    assert "FAILED  mail server" in refused.stdout
    assert "ok      mail server" in doctor().stdout
    assert smtp.readers() == [ADA]
    log = capfd.readouterr().err
    assert "535" in log
    assert "sesame" not in log + refused.stdout + refused.stderr
