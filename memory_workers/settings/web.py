from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    http_host: str = "127.0.0.1"
    http_port: int = 8765
