from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MaskingSettings:
    mask: str = "phone,email,national_id,bank_card,password,key,address"
    """The categories to mask, comma-separated: any of these and `name`, or `none`."""
