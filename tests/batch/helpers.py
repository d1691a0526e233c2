"""A schema, a parser and input files for the batch tests. Worker processes import this module too."""

import json
import os
import threading
import time

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.parsers.base import Parser

SCHEMA = {
    "domains": {
        "order": {
            "slots": {
                "name": {},
                "guests": {"type": "integer"},
                "day": {"type": "date"},
                "pickup": {"type": "time"},
                "gift": {"type": "boolean"},
                "budget": {"type": "number", "range": True},
                "tags": {"multiple": True},
                "items": {"type": "record", "multiple": True, "slots": {"item": {}, "count": {"type": "integer"}}},
            }
        }
    }
}


class AssignmentParser(Parser):
    """Parses user messages of the form `slot=value;slot=value`."""

    def parse(self, utterance):
        if utterance.speaker == "system":
            return SystemActs()
        pairs = (part.split("=", 1) for part in utterance.text.split(";") if "=" in part)
        return UserActs(request={"order": {slot: [value] for slot, value in pairs}})


class ConcurrencyProbe:
    """A `ChatServer.answer` that records the peak number of concurrent requests, and calls `on_request` for each."""

    def __init__(self, response, delay=0.02, on_request=lambda count: None):
        self.peak_count = self.request_count = self._active_count = 0
        self._response, self._delay, self._on_request, self._lock = response, delay, on_request, threading.Lock()

    def __call__(self, request):
        with self._lock:
            self._active_count += 1
            self.request_count += 1
            self.peak_count = max(self.peak_count, self._active_count)
            request_count = self.request_count
        self._on_request(request_count)
        time.sleep(self._delay)
        with self._lock:
            self._active_count -= 1
        return self._response


def record_process_id(turn):
    return {"notes": {"process_id": os.getpid()}}


def write_chat_log(path, *dialogues):
    """Write one dialogue for each argument, which is a user message or a list of them."""
    records = (
        {
            "id": f"d{index}",
            "messages": [{"role": "user", "content": text} for text in ([texts] if isinstance(texts, str) else texts)],
        }
        for index, texts in enumerate(dialogues)
    )
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def read_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
