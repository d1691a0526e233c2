"""Key and column names, compared without letter case, spaces and punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=1024)
def normalize_key(name: str) -> str:
    """Map `Conversation ID`, `conversation_id` and `conversationId` to `conversationid`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def normalize_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `record` with normalized keys."""
    return {normalize_key(key): value for key, value in record.items()}


def get_first_value(keys: Iterable[str], fields: Mapping[str, Any]) -> Any:
    """Return the value of the first of `keys` that is neither None nor an empty string in `fields`."""
    for key in keys:
        if (value := fields.get(key)) not in (None, ""):
            return value
    return None
