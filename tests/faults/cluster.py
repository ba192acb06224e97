"""Real sayso processes on one database, and the ways to break them."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SAYSO_TEST_BINARY", CHECKOUT / "target/debug/sayso")).resolve()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    """A server of our own, from Debian's package. It refuses to run as root."""

    def __init__(self, data):
        self.data, self.port = data, free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.bin = max(
            Path("/usr/lib/postgresql").glob("*/bin"), key=lambda it: float(it.parent.name)
        )
        self.user = "postgres" if os.geteuid() == 0 else None

    async def run(self, program, *arguments):
        process = await asyncio.create_subprocess_exec(
            *(["runuser", "-u", self.user, "--"] if self.user else []),
            *(self.bin / program, "-D", self.data, *arguments),
            cwd=self.data,
            stdout=asyncio.subprocess.DEVNULL,
        )
        if await process.wait():
            raise RuntimeError(f"{program} {arguments} failed")

    async def __aenter__(self):
        if self.user:
            shutil.chown(self.data, self.user)
        await self.run("initdb", "--auth", "trust", "--encoding", "UTF8", "--no-sync")
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop("immediate")

    async def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.data}"
        await self.run("pg_ctl", "--log", f"{self.data}/log", "-o", options, "start")

    async def stop(self, mode):
        await self.run("pg_ctl", "--mode", mode, "stop")

    async def dump(self) -> bytes:
        command = [self.bin / "pg_dump", self.url]
        return await asyncio.to_thread(subprocess.check_output, command)


class Replica:
    def __init__(self, folder, name, config):
        self.name, self.port, self.process = name, free_port(), None
        self.config, self.log = folder / f"{name}.toml", folder / f"{name}.log"
        config = config.replace("$REPLICA", name)
        self.config.write_text(f'listen = "127.0.0.1:{self.port}"\n{config}')
        self.killed_at = []

    async def start(self, **env: str) -> None:
        with self.log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(BINARY, "serve", "--config", self.config),
                env=env,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
            )
        if b"is listening" not in await self.process.stdout.readline():
            raise RuntimeError(f"sayso did not start:\n{self.log.read_text()[-2000:]}")

    async def kill(self):
        if self.process.returncode is not None:
            raise RuntimeError(f"sayso stopped by itself:\n{self.log.read_text()[-2000:]}")
        self.process.kill()
        await self.process.wait()
        self.killed_at.append(time.monotonic())

    async def terminate(self) -> None:
        self.process.terminate()
        await self.process.wait()

    async def close(self):
        if self.process and self.process.returncode is None:
            await self.kill()


@asynccontextmanager
async def cluster(folder, database, config):
    """Gives three replicas and their PostgreSQL, or one process on SQLite and None."""
    async with AsyncExitStack() as stack:
        postgres, url, count = None, "sqlite:sayso.db", 1
        if database == "postgres":
            data = stack.enter_context(tempfile.TemporaryDirectory())
            postgres = await stack.enter_async_context(Postgres(data))
            url, count = postgres.url, 3
        config = f'database = "{url}"\n{config}'
        replicas = [Replica(folder, f"replica-{number}", config) for number in range(count)]
        for replica in replicas:
            stack.push_async_callback(replica.close)
        # Together, so that they race to migrate.
        await asyncio.gather(*(replica.start() for replica in replicas))
        yield replicas, postgres
