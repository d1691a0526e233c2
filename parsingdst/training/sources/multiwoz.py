"""Examples from MultiWOZ 2.1's training split, which has states and no acts."""

import csv
import gzip
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from random import Random

from parsingdst.dialogue.readers import read_dialogues
from parsingdst.dialogue.readers.multiwoz import normalize_multiwoz_state
from parsingdst.dialogue.readers.types import Dialogue, Exchange
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.schema_sources import with_multiwoz_catalogs
from parsingdst.training.examples import Example
from parsingdst.training.sources.act_derivation import KnownValues, derive_examples
from parsingdst.training.sources.multiwoz_labels import correct_labels

_FIRST_LABEL_COLUMN = 5
_HOTEL_TYPES = {"true": "hotel", "false": "guest house"}
_BOOLEANS = {"true": "yes", "false": "no"}
_VENUE_SUFFIX = re.compile("(hotel|guesthouse|restaurant|bedandbreakfast)$")


def iter_multiwoz_examples(directory: Path, random: Random) -> Iterator[Example]:
    """Yield the examples of `directory/2.1/train.tsv.gz`, with corrected labels."""
    schema = Schema.load("multiwoz")
    catalog_schema = with_multiwoz_catalogs(schema, directory / "db")
    venue_names = _get_venue_names(catalog_schema)
    for dialogue in _read_training_split(directory / "2.1/train.tsv.gz"):
        dialogue = dialogue if random.random() < 0.5 else _detokenize_dialogue(dialogue)
        domains = (catalog_schema if random.random() < 0.15 else schema).domains
        for example in derive_examples(correct_labels(dialogue, schema, venue_names), schema, venue_names):
            # Fewer domains make a shorter sequence, which trains faster.
            utterance = example.utterance
            required_names = {*utterance.state, *utterance.offers, *(label.domain for label in example.labels)}
            keep_probability = random.choice([0.2, 0.5, 1])
            selected = {
                name: domain
                for name, domain in domains.items()
                if name in required_names or random.random() < keep_probability
            }
            yield replace(example, domains=selected or domains, has_incomplete_labels=True)


def iter_development_examples(directory: Path) -> Iterator[Example]:
    """Yield the examples of the development dialogues in `directory/2.4/dev_more.json.gz`."""
    schema = Schema.load("multiwoz")
    venue_names = _get_venue_names(with_multiwoz_catalogs(schema, directory / "db"))
    for dialogue in read_dialogues(directory / "2.4/dev_more.json.gz"):
        yield from derive_examples(dialogue, schema, venue_names)


def _get_venue_names(schema: Schema) -> KnownValues:
    """Return the database's names, also without a last word such as "hotel", which users omit."""
    venue_names: KnownValues = {}
    for key, slot in schema.slots.items():
        if slot.offerable:
            short_names = {_VENUE_SUFFIX.sub("", form): name for form, name in slot.canonical_values.items()}
            names = short_names | slot.canonical_values
            venue_names[key] = {form: name for form, name in names.items() if len(form) > 3 and form != "place"}
    return venue_names


def _read_training_split(path: Path) -> Iterator[Dialogue]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    for dialogue_id, dialogue_rows in groupby(rows, key=lambda row: row[0]):
        exchanges = []
        for row in dialogue_rows:
            labels = (
                (slot, (_HOTEL_TYPES if slot == "hotel-type" else _BOOLEANS).get(cell, cell))
                for slot, cell in list(zip(header, row, strict=False))[_FIRST_LABEL_COLUMN:]
            )
            exchanges.append(Exchange(row[4], row[3] or None, gold=normalize_multiwoz_state(labels)))
        yield Dialogue(dialogue_id, tuple(exchanges))


def _detokenize_dialogue(dialogue: Dialogue) -> Dialogue:
    exchanges = (
        replace(
            exchange, user=_detokenize_text(exchange.user), system=exchange.system and _detokenize_text(exchange.system)
        )
        for exchange in dialogue.exchanges
    )
    return replace(dialogue, exchanges=tuple(exchanges))


def _detokenize_text(text: str) -> str:
    """Undo the release's tokenization and lower-casing, since users type ordinary text."""
    text = re.sub(r" -(?=(s|ly|er)\b)| (?=[,.?!])", "", text)
    text = re.sub(r"\b(it|that|there|what|let) s\b", r"\1's", text)
    text = re.sub(
        r"\b(that|this|which|the|other|any|another|favorite) 1\b(?! (night|person|ticket|star))", r"\1 one", text
    )
    return re.sub(r"^\w|(?<=[.?!] )\w|\bi\b", lambda match: match[0].upper(), text)
