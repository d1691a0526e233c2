"""Size limits above which input is refused. All are well above real use."""

MAX_UTTERANCE = 50_000  # characters
MAX_SLOTS = 10_000  # in one schema
MAX_CHOICES = 10_000  # of one slot
MAX_CATALOG = 500_000  # entries of one slot
MAX_RECORDS = 1_000  # in one list
