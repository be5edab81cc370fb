"""Extraction by a chat model: the prompt, the reply, and the evidence that the gate weighs. No I/O."""
