"""Plain transcripts, whose lines start with `user:` and `assistant:`."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from parsingdst.dialogue.readers.field_aliases import ASSISTANT_TITLES, DIALOGUE_ID_PATTERNS
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.roles import format_unknown_role, get_default_speaker, resolve_speaker
from parsingdst.dialogue.readers.types import LogEntry, MessageLog
from parsingdst.dialogue.timestamps import find_time_keys, is_timestamp
from parsingdst.file_io.keys import normalize_key

_LABEL = re.compile(
    r"""
    (?: [\s\u200b-\u200f] | \x1b\[[\d;]*m )*+                       # whitespace and ANSI colours
    (?: [(\[] (?P<bracketed>\d[^])]{3,40}) [])] \s*+                # [2027-03-01 10:00] user:
      | (?P<bare>\d[\d/.:,+TZ -]{3,40}(?:[AP]M)?) \s[\s-]*+ )?      # 2027-03-01 10:00 - user:
    (?: [\u2600-\u27bf\ufe0f\u200d\U0001f300-\U0001faff]++ \s*+ )?  # an emoji before the sender
    (?P<bold>\*\*)? (?P<open>\[)? (?P<name>(?:[^\W\d]|\+\d)[\w .,@#'\u2019|/&-]{0,40}+) (?(open) \] )
    (?: [(\[] (?P<qualifier>[^])]{1,40}) [])] )?                    # user (10:00):
    (?: \x1b\[[\d;]*m )* (?(bold) (?: \*\*\s?: | :\*\* ) | \s*+ [:\uff1a] )
    (?! // | (?<=\d:)\d\d )                                         # not a URL or a time of day
    """,
    re.VERBOSE,
)
_HEADING = re.compile(  # `Ticket #7`, or `Ticket #7 - Billing`
    r"\W*+(?P<name>[^\W\d]++(?:[ _](?i:id|number|no))?)\W++(?P<id>(?=[\w-]*\d)\w[\w-]*+)"
    r"(?:\W*|\s*+[-:(|\u2013\u2014](?P<subject>.*))"
)
_FIRST_WORDS = re.compile(r"(?P<decoration>[\s#=*_\[-]*+)(?P<noun>[^\W\d_]++)\W*+(?P<next>[^\W\d_]*+)")
_HORIZONTAL_RULE = re.compile(r"\s*([-=*_#~\u2500\u2550])\1{2,}+\s*")
_FULL_NAME = re.compile(r"([A-Z]\w+) (?:Price|Day)")  # surnames that are also in `_TEXT_WORDS`
_JOB_WORDS = ASSISTANT_TITLES | {"support", "manager", "specialist", "supervisor", "team", "desk", "service"}
# A label with one of these words introduces a field or a clause, and is not a sender.
_TEXT_WORDS = frozenset(
    """note notes ps nb edit update re subject question answer reason problem issue error details summary example
    name address email mail phone tel mobile number no id ref reference order account code item items product size
    color colour quantity price total amount budget date day time location area city type status option options
    the a an my our your i we it is are was this that here for of to and but also ok yes thanks please""".split()  # noqa: SIM905
)


def starts_message(line: str, options: ReadOptions) -> bool:
    """Return whether `line` starts with the name of a known speaker."""
    label = _LABEL.match(line)
    return label is not None and resolve_speaker(_get_sender(label), options) is not None


def read_transcript(
    lines: Iterable[str], file_name: str, first_line: int, options: ReadOptions
) -> Iterator[MessageLog]:
    """Yield one dialogue, or several if a title line such as `Ticket ID: 7` recurs."""
    builder = _LogBuilder(options)
    heading_key, follows_text = None, False
    for line_number, line in enumerate(lines, first_line):
        location = f"{file_name}, line {line_number}"
        heading = _HEADING.fullmatch(line.strip()[:200])
        key = normalize_key(heading["name"]) if heading else ""
        if heading and key == heading_key and heading["subject"] and follows_text:  # it may be part of the message
            builder.boundary_locations.append(location)
            builder.add_line(line, None, location)
        elif heading and (key == heading_key or (not heading_key and not builder.messages and _is_id_label(key))):
            if heading_key:
                yield builder.build_log()
                builder = _LogBuilder(options)
            heading_key, builder.dialogue_id = key, heading["id"]
        else:
            builder.add_line(line, _LABEL.match(line), location)
        follows_text = bool(line.strip()) and not _HORIZONTAL_RULE.fullmatch(line)
    yield builder.build_log()


class _LogBuilder:
    def __init__(self, options: ReadOptions) -> None:
        self.dialogue_id = ""
        self.messages: list[tuple[LogEntry, str, list[str]]] = []  # an entry without text, its speaker and its lines
        self.boundary_locations: list[str] = []  # of lines that may be headings
        self._options = options
        self._text_labels = set(map(normalize_key, options.text_label))
        self._title_timestamp = ""
        self._errors: list[LogEntry] = []
        self._errors_if_one_sided: list[LogEntry] = []
        self._title_words: set[tuple[str, str]] = set()
        self._rule_location: str | None = None  # of a horizontal rule, until the next line of text
        self._rule_locations: list[str] = []  # of the rules that stand between two messages

    def add_line(self, line: str, label: re.Match[str] | None, location: str) -> None:
        """A line without a speaker continues the message above it, or is a title if there is none."""
        is_label = label and normalize_key(label["name"]) not in self._text_labels
        if label and is_label and self._add_message(label, line[label.end() :].strip(), location):
            self._rule_locations += [self._rule_location] if self._rule_location else []
            self._rule_location = None
            return
        self._observe_heading(line, location)
        if self.messages and line.strip():
            is_rule = _HORIZONTAL_RULE.fullmatch(line)
            self._rule_location = location if is_rule else None
            if not is_rule:
                self.messages[-1][2].append(line.rstrip())

    def build_log(self) -> MessageLog:
        entries = [entry._replace(messages=((speaker, "\n".join(lines)),)) for entry, speaker, lines in self.messages]
        is_one_sided = not {speaker for _, speaker, _ in self.messages} >= {"user", "assistant"}
        errors = self._errors + (self._errors_if_one_sided if is_one_sided else [])
        # Rules between all messages, or in a dialogue with its own heading, are decoration.
        has_boundary_rules = not self.dialogue_id and len(self._rule_locations) < len(self.messages) - 1
        boundaries = self.boundary_locations + (self._rule_locations if has_boundary_rules else [])
        if boundaries and self._options.id_keys != ():
            hint = "start each dialogue with a heading such as 'Chat 1', or pass --id-column none for a single dialogue"
            errors.append(LogEntry(boundaries[0], (), error=f"{boundaries[0]}: may start another dialogue; {hint}"))
        return MessageLog(self.dialogue_id, entries + errors, {}, self._title_timestamp)

    def _observe_heading(self, line: str, location: str) -> None:
        """Record a line such as `Chat with Ann` if it repeats the title, follows a rule or is marked as a heading."""
        if not (words := _FIRST_WORDS.match(line)) or not _is_id_label(words["noun"].lower()):
            return
        key = words["noun"].lower(), words["next"].lower()
        if not self.messages:
            self._title_words.add(key)
        elif key in self._title_words or self._rule_location or re.search("#|==|--", words["decoration"]):
            self.boundary_locations.append(location)

    def _add_message(self, label: re.Match[str], text: str, location: str) -> bool:
        """Start a message if `label` is a speaker. Otherwise return False, and record an error if it may be one."""
        sender = _get_sender(label)
        timestamp = label["bracketed"] or label["bare"] or label["qualifier"] or ""
        has_timestamp = timestamp[:1].isdigit() and not timestamp.isdigit()
        uses_times = self._options.time_keys != ()
        speaker, unlisted_sender = resolve_speaker(sender, self._options), None
        if speaker is None:
            if not self.messages and find_time_keys((normalize_key(sender),)):
                if uses_times and is_timestamp("", text):
                    self._title_timestamp = text
                return False
            if not has_timestamp and _is_text_label(sender):
                return False
            speaker = get_default_speaker(self._options)
            unlisted_sender = sender if speaker == "assistant" else None
        if speaker is None:
            error = LogEntry(location, (), error=f"{location}: {format_unknown_role(sender)}, or with --text-label")
            # `Parking: free` is common in an assistant's message. In a user's, it would give them another's words.
            is_in_user_message = bool(self.messages) and self.messages[-1][1] == "user"
            is_doubtful = has_timestamp or is_in_user_message or _resembles_speaker(sender)
            (self._errors if is_doubtful else self._errors_if_one_sided).append(error)
            return False
        entry = LogEntry(
            location, (), timestamp if has_timestamp and uses_times else "", unlisted_sender=unlisted_sender
        )
        self.messages.append((entry, "assistant" if speaker == "system" else speaker, [text]))
        return True


def _get_sender(label: re.Match[str]) -> str:
    name, qualifier = label["name"].strip(), label["qualifier"]
    return f"{name} ({qualifier})" if qualifier and not qualifier[0].isdigit() else name


def _is_id_label(key: str) -> bool:
    return any(pattern.fullmatch(key) for pattern in DIALOGUE_ID_PATTERNS)


def _is_text_label(sender: str) -> bool:
    if (name := _FULL_NAME.fullmatch(sender)) and name[1].lower() not in _TEXT_WORDS:
        return False
    words = re.sub(r"\b[A-Z]\b\.?$|\S+@\S+", "", sender).lower().replace(".", "").replace("-", "").split()
    return not _TEXT_WORDS.isdisjoint(words) and _JOB_WORDS.isdisjoint(words)


def _resembles_speaker(sender: str) -> bool:
    """Return whether `sender` is a misspelled role, or a user's role with a name, as in `Customer Ann`."""
    if normalize_key(sender.partition(" ")[0]) in ("user", "customer", "caller", "client", "visitor"):
        return True
    key = normalize_key(sender)
    return sorted(key) == sorted("user") or bool(get_close_matches(key, ["assistant", "customer"], cutoff=0.85))
