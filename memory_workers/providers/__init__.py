"""The chat model, the embedding model and the tokenizer."""
