"""Reduces a request to what it means, so that two clients' requests can be compared."""

import json
import re
import zlib
from typing import Any

from common.runs import Json
from tests.sdk_clients import PNG_DATA_URL

URL_SAFE_BASE64 = str.maketrans("+/", "-_")
# The keys of values that the mock makes up, and that a client must send back.
ISSUED_KEY = re.compile("(^|_)id$|[sS]ignature$|^encrypted_content$")

# For each value that the mock made up, a name for the place where it stood.
Placeholders = dict[str, str]


def meanings(opening: Json, acknowledging: Json) -> list[Json]:
    """What the requests in two entries of the mock's journal mean."""
    placeholders = issued_values(opening["reply"])
    return [meaning(opening, placeholders), meaning(acknowledging, placeholders)]


def meaning(entry: Json, placeholders: Placeholders) -> Json:
    body = normalise(entry["request"], placeholders)
    remove_model_remarks(body)
    # The SDKs default to /v1 and loopproof to /v1beta, so the version is left out.
    _root, _version, path = entry["path"].split("/", 2)
    return {"path": path, "stream": False} | body


def issued_values(value: Any, key: str = "", parent: str = "") -> Placeholders:
    """Names each id and signature by its place, so that a wrong one is a difference."""
    found: Placeholders = {}
    if isinstance(value, dict):
        kind = value.get("type", key)
        for name, field in value.items():
            found |= issued_values(field, name, kind)
    elif isinstance(value, list):
        for item in value:
            found |= issued_values(item, key)
    elif isinstance(value, str) and ISSUED_KEY.search(key):
        found[value.translate(URL_SAFE_BASE64)] = f"<{parent}.{key}>"
    return found


def normalise(value: Any, placeholders: Placeholders, key: str = "") -> Any:
    """Removes the case of keys, and empty fields."""
    if isinstance(value, dict):
        fields = {}
        for spelled_name, field in value.items():
            name = snake_case(spelled_name)
            if field not in (None, {}):
                fields[name] = normalise(field, placeholders, name)
        return fields
    if isinstance(value, list):
        return [normalise(item, placeholders) for item in value]
    if isinstance(value, str):
        return normalise_text(value, placeholders, key)
    return value


def normalise_text(text: str, placeholders: Placeholders, key: str) -> Any:
    """Removes the choice of base64 alphabet, and the spacing of JSON in a string."""
    if text.startswith("{"):
        return {"serialised": json.loads(text)}
    url_safe = text.translate(URL_SAFE_BASE64)
    if key == "data" or text.startswith(PNG_DATA_URL):
        return f"<image {zlib.crc32(url_safe.encode()):x}>"
    return placeholders.get(url_safe, text)


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def remove_model_remarks(body: Json) -> None:
    """The mock speaks before a call only now and then, so histories differ in that."""
    for turn in body.get("contents", []):
        if turn["role"] == "model":
            turn["parts"] = [part for part in turn["parts"] if set(part) != {"text"}]
    for message in body.get("messages", []):
        if message["role"] == "assistant":
            message.pop("content", None)
    if "input" in body:
        items = body["input"]
        body["input"] = [item for item in items if item.get("role") != "assistant"]
