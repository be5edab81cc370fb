from dataclasses import dataclass, field

from memory_workers.settings.ranges import Count, DurationOrZero


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    llm_base_url: str = ""
    llm_model: str = ""
    llm_api_key: str = field(default="", repr=False)
    llm_linger_seconds: DurationOrZero = 2
    llm_batch_tokens: Count = 1500
    llm_threads: Count = 64
