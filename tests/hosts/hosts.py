"""Each real coding agent, with an empty environment, a home of its own and a made-up key."""

import json
import os
import shutil
import subprocess
from pathlib import Path

PACKAGES = Path(os.environ.get("SAYSO_TEST_HOSTS", Path(__file__).parent)) / "node_modules"
PROMPT = "Tidy the build folder"
PATH = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"


class Host:
    def __init__(self, home, project, model):
        self.home, self.project, self.model = home, project, model

    def environment(self):
        return {"HOME": str(self.home), "PATH": PATH}

    def prepare(self):
        """Does what a developer does after `sayso hook install`."""

    def start(self):
        return subprocess.Popen(
            self.command(),
            cwd=self.project,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
        )

    def add_settings(self, path, settings):
        path = self.home / path
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings)
        )


class Claude(Host):
    @staticmethod
    def shell(command):
        return "Bash", {"command": command, "description": "A step"}

    @staticmethod
    def write(path):
        return "Write", {"file_path": str(path), "content": "new\n"}

    def environment(self):
        return super().environment() | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def command(self):
        [binary] = PACKAGES.glob("@anthropic-ai/claude-code-linux-*[0-9]/claude")
        return [binary, "-p", PROMPT, "--allowedTools", "Bash,Monitor,Write,Read,mcp__everything"]

    def add_mcp_server(self, url, headers):
        server = {"type": "http", "url": url, "headers": headers, "alwaysLoad": True}
        self.add_settings(".claude.json", {"mcpServers": {"everything": server}})


class Codex(Host):
    @staticmethod
    def shell(command):
        return "exec_command", {"cmd": command}

    @staticmethod
    def write(path):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\n"

    def prepare(self):
        settings = self.home / ".codex/config.toml"
        settings.parent.mkdir(exist_ok=True)
        settings.write_text(f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            sandbox_mode = "danger-full-access"
            check_for_update_on_startup = false
            analytics.enabled = false
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}/v1"
            wire_api = "responses"
        """)
        trust = "".join(
            f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            for hook in self.hooks()
        )
        settings.write_text(settings.read_text() + trust)

    def hooks(self):
        calls = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [PACKAGES / ".bin/codex", "app-server"]
        with subprocess.Popen(command, env=self.environment(), text=True, **pipes) as server:
            server.stdin.write("".join(json.dumps(call) + "\n" for call in calls))
            server.stdin.flush()
            reply = next(it for it in map(json.loads, server.stdout) if it.get("id") == 2)
        return [hook for folder in reply["result"]["data"] for hook in folder["hooks"]]

    def command(self):
        return [PACKAGES / ".bin/codex", "exec", "--skip-git-repo-check", PROMPT]


class Gemini(Host):
    @staticmethod
    def shell(command):
        return "run_shell_command", {"command": command, "description": "A step"}

    @staticmethod
    def write(path):
        return "write_file", {"file_path": str(path), "content": "new\n"}

    def prepare(self):
        settings = {
            "security": {
                "auth": {"selectedType": "gemini-api-key"},
                "folderTrust": {"enabled": False},
            },
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.add_settings(".gemini/settings.json", settings)

    def environment(self):
        return super().environment() | {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self):
        flags = ["-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", PROMPT]
        return [PACKAGES / ".bin/gemini", *flags]

    def add_mcp_server(self, url, headers):
        server = {"httpUrl": url, "headers": headers}
        self.add_settings(".gemini/settings.json", {"mcpServers": {"everything": server}})


class Copilot(Host):
    @staticmethod
    def shell(command):
        return "bash", {"command": command, "description": "A step"}

    @staticmethod
    def write(path):
        return "create", {"path": str(path), "file_text": "new\n"}

    def environment(self):
        return super().environment() | {
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
        }

    def command(self):
        return [PACKAGES / ".bin/copilot", "--allow-all-tools", "-p", PROMPT]


HOSTS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "copilot": Copilot}
