"""Builds dialogues from message logs: parses timestamps, orders the messages and pairs them."""

from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import chain, pairwise

from parsingdst.dialogue.message_pairing import pair_messages
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.roles import find_named_speaker, format_unknown_role
from parsingdst.dialogue.readers.types import Dialogue, Exchange, LogEntry, MessageLog, make_exchange
from parsingdst.dialogue.timestamps import DateOrder, find_date_orders, parse_clock, parse_timestamp_text
from parsingdst.errors import InputError
from parsingdst.file_io.keys import normalize_key
from parsingdst.file_io.temporary_storage import Spool
from parsingdst.file_io.text import format_repr

type _TimedEntry = tuple[LogEntry, datetime | None]

_HALF_DAY_SECONDS = 12 * 3600
_MAX_CLOCK_SPAN_SECONDS = 6 * 3600  # times of day that are further apart may cross midnight, or noon without am and pm


def assemble_dialogues(logs: Iterator[MessageLog], options: ReadOptions) -> Iterator[Dialogue]:
    """Yield a dialogue for each log of one file. The rest of the file is read ahead only if a log depends on it."""
    assembler = _Assembler(options)
    for log in logs:
        if assembler.observe_log(log):
            yield assembler.build_dialogue(log)
            continue
        with closing(Spool[MessageLog]()) as later_logs:
            for later_log in logs:
                assembler.observe_log(later_log)
                later_logs.append(later_log)
            yield from map(assembler.build_dialogue, chain([log], later_logs))


class _Assembler:
    """Collects the evidence for a file's date order and message order."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._date_orders: set[DateOrder] = set()
        self._direction_sum = 0

    def observe_log(self, log: MessageLog) -> bool:
        """Record the evidence in `log`, and return whether it can be built without the rest of the file."""
        is_ambiguous = False
        for timestamp in (log.timestamp, *(entry.timestamp for entry in log.entries)):
            orders = find_date_orders(timestamp)
            if len(orders) == 1:
                self._date_orders |= orders
            is_ambiguous = is_ambiguous or (len(orders) > 1 and not self._options.date_order)
        if self._options.message_order != "time" or not log.is_table:
            return not is_ambiguous
        direction = _find_direction(log.entries, self._parse_times(log.entries, self._get_date_order() or "day-first"))
        self._direction_sum += direction
        has_tied_times = direction == 0 and sum(bool(entry.timestamp) for entry in log.entries) > 1
        return not is_ambiguous and not has_tied_times

    def build_dialogue(self, log: MessageLog) -> Dialogue:
        try:
            exchanges = tuple(self._iter_exchanges(log))
        except InputError as error:
            return Dialogue(log.id, (), metadata=log.metadata, error=str(error))
        gold_domains = dict.fromkeys(domain for exchange in exchanges for domain in exchange.gold or ())
        return Dialogue(log.id, exchanges, tuple(gold_domains), log.metadata)

    def _iter_exchanges(self, log: MessageLog) -> Iterator[Exchange]:
        for entry in log.entries:
            if entry.error:
                raise InputError(entry.error)
        if not any(speaker == "user" for entry in log.entries for speaker, _ in entry.messages):
            for entry in log.entries:
                if entry.unlisted_sender:
                    raise InputError(f"{entry.location}: {format_unknown_role(entry.unlisted_sender)}")
        _check_user_role(log.entries, self._options)
        timed_entries = self._order_entries(log)
        nearest_time = next((time for _, time in timed_entries if time), None)
        messages = []
        for entry, time in timed_entries:
            nearest_time = time or nearest_time
            messages += [(speaker, text, (entry, nearest_time)) for speaker, text in entry.messages]
        for system, user, (entry, nearest_time) in pair_messages(messages):
            if user is not None:
                now = self._parse_time(entry.timestamp, entry) or self._parse_time(log.timestamp, entry) or nearest_time
                yield make_exchange(entry.location, user, system, now, entry.gold)

    def _order_entries(self, log: MessageLog) -> list[_TimedEntry]:
        entries = [entry for entry in log.entries if entry.messages[0][0] in ("user", "assistant")]
        times = self._parse_times(entries, self._get_date_order())
        timed_entries = list(zip(entries, times, strict=True))
        if self._options.message_order != "time":
            return timed_entries[::-1] if self._options.message_order == "newest-first" else timed_entries
        # Messages with equal timestamps follow the direction of the dialogue, or else that of the table.
        has_times = any(entry.timestamp for entry in entries)
        if (_find_direction(entries, times) or (self._direction_sum if has_times else 0)) < 0:
            timed_entries.reverse()
        return _sort_entries(timed_entries)

    def _get_date_order(self) -> DateOrder | None:
        return self._options.date_order or (next(iter(self._date_orders)) if len(self._date_orders) == 1 else None)

    def _parse_time(self, timestamp: str, entry: LogEntry) -> datetime | None:
        try:
            return parse_timestamp_text(timestamp, self._get_date_order())
        except ValueError as error:
            raise InputError(f"{entry.location}: {error}") from None

    def _parse_times(self, entries: list[LogEntry], date_order: DateOrder | None) -> list[datetime | None]:
        """Invalid timestamps give None here. Those of user messages are reported when the exchanges are built."""
        times: list[datetime | None] = [None] * len(entries)
        for index, entry in enumerate(entries):
            with suppress(ValueError):
                times[index] = parse_timestamp_text(entry.timestamp, date_order)
        return times


def _check_user_role(entries: list[LogEntry], options: ReadOptions) -> None:
    """Raise `InputError` if `user` appears beside a role such as `contact`: some help desks call their agents users."""
    user_entries = {normalize_key(entry.sender): entry for entry in entries if entry.messages[0][0] == "user"}
    other_keys = sorted(user_entries.keys() - {"user", "human", ""})
    if other_keys and (entry := user_entries.get("user")) and not find_named_speaker(entry.sender, options):
        raise InputError(
            f"{entry.location}: the role {format_repr(entry.sender)} may be an agent, since the dialogue also has"
            f" {format_repr(user_entries[other_keys[0]].sender)}; name it with --assistant-role or --user-role"
        )


def _sort_entries(timed_entries: list[_TimedEntry]) -> list[_TimedEntry]:
    """Sort by time, then by sequence number. An entry without a time stays after the one before it."""
    entries = [entry for entry, _ in timed_entries]
    times = [time for _, time in timed_entries if time]
    if len({time.tzinfo is None for time in times}) > 1:
        return timed_entries
    seconds = [_get_seconds(time) if times else parse_clock(entry.timestamp) for entry, time in timed_entries]
    known_seconds = [value for value in seconds if value is not None] or [0]
    if not times and max(known_seconds) - min(known_seconds) > _MAX_CLOCK_SPAN_SECONDS:
        return timed_entries
    # Numbering that restarts, or has gaps, does not order the entries.
    positions = {
        (entry.sequence_number, entry.messages[0][0]) for entry in entries if entry.sequence_number is not None
    }
    keys, previous_seconds = [], known_seconds[0]
    for index, (entry, value) in enumerate(zip(entries, seconds, strict=True)):
        previous_seconds = previous_seconds if value is None else value
        keys.append((previous_seconds, entry.sequence_number if len(positions) == len(entries) else 0, index))
    return [timed_entries[index] for *_, index in sorted(keys)]


def _get_seconds(time: datetime | None) -> float | None:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None


def _find_direction(entries: list[LogEntry], times: list[datetime | None]) -> int:
    """Return 1 if `entries` are mostly oldest first, -1 if mostly newest first, and 0 if nothing shows their order."""
    clock_times = [parse_clock(entry.timestamp) for entry in entries]
    for keys in (list(map(_get_seconds, times)), clock_times, [entry.sequence_number for entry in entries]):
        steps = [second - first for first, second in pairwise(key for key in keys if key is not None)]
        if keys is clock_times:  # 23:59 to 00:01 is a step forward
            steps = [(step + _HALF_DAY_SECONDS) % (2 * _HALF_DAY_SECONDS) - _HALF_DAY_SECONDS for step in steps]
        if balance := sum((step > 0) - (step < 0) for step in steps):
            return 1 if balance > 0 else -1
    return 0
