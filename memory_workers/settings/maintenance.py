from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MaintenanceSettings:
    time_zone: str = "UTC"
