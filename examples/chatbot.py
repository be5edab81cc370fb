"""A terminal chatbot that remembers you from one run to the next.

Usage: OPENAI_API_KEY=... python examples/chatbot.py USER MODEL
"""

import argparse
import sys
import uuid

from openai import OpenAI

from memory_workers import Memory

INSTRUCTIONS = "You are a helpful assistant. Use what you remember of the user where it helps."


def answer(client: OpenAI, model: str, remembered: str, question: str) -> str:
    messages = [
        {"role": "system", "content": f"{INSTRUCTIONS}\n\n{remembered}"},
        {"role": "user", "content": question},
    ]
    return client.chat.completions.create(model=model, messages=messages).choices[0].message.content or "(no answer)"


def chat(user: str, model: str) -> None:
    client, session = OpenAI(), uuid.uuid4().hex
    print("Say something. Ctrl-D ends the chat.")
    with Memory() as memory:
        for question in filter(None, map(str.strip, sys.stdin)):
            # The context holds this session's last turns too, so there is no history to keep here.
            context = memory.context(user, question, session_id=session)
            memory.record(user, session, "user", question)
            reply = answer(client, model, context.text, question)
            memory.record(user, session, "assistant", reply)
            print(f"> {reply}", flush=True)
        memory.end_session(user, session)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A terminal chatbot that remembers you.")
    parser.add_argument("user")
    parser.add_argument("model")
    chat(**vars(parser.parse_args()))
