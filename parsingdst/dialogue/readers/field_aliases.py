"""The accepted names of speakers, keys and columns, in the form that `normalize_key` returns."""

import re

_SENDER_KEYS = ("sender", "author", "speaker", "participant")
# By priority. Columns of roles come before those that may have names, since a customer may be called Ai.
ROLE_KEYS = (
    "role",
    *(owner + kind for owner in _SENDER_KEYS for kind in ("role", "type")),
    *("speaker", "sender", "from", "author", "who", "participant", "type"),
    *(f"{owner}name" for owner in _SENDER_KEYS),
    "sentby",
)
TEXT_KEYS = (
    *("content", "text", "message", "utterance", "value", "body", "parts", "msg"),
    *("messagetext", "messagebody", "messagecontent"),
)
MESSAGE_LIST_KEYS = (
    *("messages", "conversation", "conversations", "turns", "dialogue", "dialog", "history", "chat", "contents"),
)

# Columns of a table with a user message and its reply on each row. A bare `customer` or `agent` is often a name,
# so it must be named by an option.
_TEXT_SUFFIXES = ("message", "msg", "text", "utterance", "input", "query", "response", "reply", "output")
USER_TEXT_KEYS = (
    *(owner + suffix for owner in ("user", "customer", "human") for suffix in _TEXT_SUFFIXES),
    *("user", "human", "prompt", "question", "query", "input"),
)
ASSISTANT_TEXT_KEYS = (
    *(owner + suffix for owner in ("assistant", "bot", "agent", "ai") for suffix in _TEXT_SUFFIXES),
    *("assistant", "bot", "ai", "response", "reply", "answer", "output", "completion", "system"),
)

_ID_SUFFIX = "(id|uuid|guid|sid|key|number|num|no|nr|ref|reference)"
# By priority. A prefix is allowed before a name with an id suffix, as in `Zendesk Ticket ID`.
DIALOGUE_ID_PATTERNS = [
    re.compile(f".*({nouns}){_ID_SUFFIX}|{nouns}")
    for nouns in (
        "dialogue|dialog|conversation|convo|conv",
        "session",
        "thread",
        "chat|transcript",
        "ticket|case|(?<!tool)(?<!function)call|interaction|incident|engagement",
    )
]
CUSTOMER_ID_PATTERN = re.compile(
    f"(customer|user|client|visitor|requester|contact)({_ID_SUFFIX}|email|phone)|(customer|requester)(name)?"
)
# What exports write for a missing id, and a long id that a spreadsheet has rounded.
INVALID_ID_PATTERN = re.compile(r"(?i)null|none|nil|nan|#?n/a|<na>|undefined|unknown|\\n|-+|\d([.,]\d+)?e\+\d+")
ID_PATTERN = re.compile(f".*{_ID_SUFFIX}")
SEQUENCE_PATTERN = re.compile(
    "(turn|seq|sequence)(id|index|idx|number|num|no)?|(message|msg|utterance)(index|idx|number|num|no|order|seq)"
)
# Columns that describe one message, and therefore never separate dialogues.
MESSAGE_ATTRIBUTE_PATTERN = re.compile(
    ".*(sentiment|intent|emotion|confidence|score|tokens?|latency|duration|language|length|status)(label|count|ms)?"
    "|(message|msg|event|content)type|lang|state|lc"
)
# Columns that number the messages, provided that no value repeats.
MESSAGE_ID_PATTERN = re.compile(
    f".*(message|msg|utterance|event|comment|parent|replyto|toolcall){_ID_SUFFIX}|index|idx|row|line|n|unnamed0"
)

# The fields and values with which help desks mark a note that the customer does not see.
PRIVATE_NOTE_VALUES = {
    **dict.fromkeys(("private", "isprivate", "internal", "isinternal"), ("true", "t", "yes", "y", "1")),
    **dict.fromkeys(("public", "ispublic"), ("false", "f", "no", "n", "0")),
    **dict.fromkeys(
        ("type", "messagetype", "parttype", "commenttype", "visibility"),
        ("note", "private", "privatenote", "internal", "internalnote"),
    ),
}

SPEAKERS = {
    **dict.fromkeys(("user", "usr", "u", "human", "customer", "client", "caller", "visitor", "guest", "me"), "user"),
    **dict.fromkeys(("enduser", "requester", "consumer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "agent", "model", "gpt", "chatgpt"), "assistant"),
    **dict.fromkeys(("sys", "operator", "support", "wizard", "advisor", "representative", "rep", "staff"), "assistant"),
    **dict.fromkeys(("customerservice", "customersupport", "customercare"), "assistant"),
    **dict.fromkeys(("tool", "function", "developer", "toolcall", "toolresult", "observation", "reasoning"), "other"),
    **dict.fromkeys(("functioncall", "functioncalloutput"), "other"),
    "system": "system",  # the prompt in a chat log, the assistant in a transcript
}
# Words that make a short sender name an assistant's, as in `Agent Sarah` or `Support Bot`.
ASSISTANT_TITLES = frozenset(("agent", "assistant", "bot", "chatbot", "operator", "advisor", "representative", "rep"))
