"""Runs in mem0's own environment, and makes the calls that arrive over a local socket."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from socket import AF_UNIX, socket

from mem0 import Memory


def absorb(memory: Memory, calls_by_user: dict[str, list[object]], threads: int) -> int:
    """Users run in parallel, and each one's calls in order, since a call reads what the earlier ones stored."""

    def add_all(user: str) -> None:
        for messages in calls_by_user[user]:
            memory.add(messages, user_id=user)

    with ThreadPoolExecutor(threads) as pool:
        return len(list(pool.map(add_all, calls_by_user)))


def search(memory: Memory, user: str, query: str, hits: int) -> tuple[float, list[str]]:
    began = time.perf_counter()
    found = memory.search(query, top_k=hits, filters={"user_id": user})
    return (time.perf_counter() - began) * 1000, [hit["memory"] for hit in found["results"]]


def main() -> None:
    memory = Memory.from_config(json.loads(Path("config.json").read_text()))
    memory.vector_store.create_col()
    with socket(AF_UNIX) as channel:
        channel.connect(sys.argv[1])
        for line in channel.makefile("rb"):
            name, *arguments = json.loads(line)
            result = absorb(memory, *arguments) if name == "absorb" else search(memory, *arguments)
            channel.sendall(json.dumps(result).encode() + b"\n")


if __name__ == "__main__":
    main()
