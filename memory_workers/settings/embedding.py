from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class EmbeddingSettings:
    embedding_base_url: str = ""
    embedding_model: str = ""
    embedding_api_key: str = field(default="", repr=False)
