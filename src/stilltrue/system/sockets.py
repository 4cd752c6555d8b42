"""Opens Unix sockets for asyncio."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import ExitStack


def bound(address: str) -> socket.socket:
    with ExitStack() as unless_bound:
        listener = unless_bound.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(address)
        unless_bound.pop_all()
    return listener


async def serve(
    listener: socket.socket, answer: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
) -> asyncio.Server:
    return await asyncio.start_unix_server(answer, sock=listener)


async def connect(address: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    return await asyncio.open_unix_connection(address)
