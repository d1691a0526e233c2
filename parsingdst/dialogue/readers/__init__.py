"""Read dialogues from files and from records in memory.

Nothing here imports pydantic, so that `score` starts quickly.
"""

from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.reader import iter_dialogues, iter_record_dialogues, read_dialogues
from parsingdst.dialogue.readers.types import Dialogue, Exchange

__all__ = ["Dialogue", "Exchange", "ReadOptions", "iter_dialogues", "iter_record_dialogues", "read_dialogues"]
