"""A loopback relay in front of PostgreSQL, whose connections can fall silent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass


@dataclass
class Link:
    ends: tuple[asyncio.StreamWriter, asyncio.StreamWriter]
    is_listening: bool = False
    is_silent: bool = False

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await source.read(65536):
                self.is_listening |= b"LISTEN " in data
                if not self.is_silent and not sink.is_closing():
                    sink.write(data)
        # Not even a close gets through, as when a firewall has forgotten the connection.
        if not self.is_silent:
            sink.close()


class Relay:
    def __init__(self, target: int) -> None:
        self.target, self.port = target, 0
        self.links: list[Link] = []

    async def connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
        self.links.append(link := Link((writer, far_writer)))
        await asyncio.gather(link.carry(reader, far_writer), link.carry(far_reader, writer))

    def live(self, only_feed: bool) -> list[Link]:
        links = (it for it in self.links if not it.is_silent and not it.ends[0].is_closing())
        return [link for link in links if link.is_listening or not only_feed]


@asynccontextmanager
async def relay_to(port: int) -> AsyncIterator[Relay]:
    relay = Relay(port)
    server = await asyncio.start_server(relay.connect, "127.0.0.1", 0)
    relay.port = server.sockets[0].getsockname()[1]
    try:
        yield relay
    finally:
        server.close()
        for link in relay.links:
            for end in link.ends:
                end.close()
