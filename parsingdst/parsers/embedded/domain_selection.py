"""Selection of the domains for one forward pass, so that its cost does not grow with the schema."""

import numpy as np

from parsingdst.dialogue.schema import Domain, Schema, Slot
from parsingdst.errors import InputError
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.word_embeddings import compute_cosines, embed_word, extract_keywords, split_identifier

MAX_DOMAIN_SLOTS = 200
# By speaker: the domains and slots in one forward pass, and the domains that are selected even if they exceed that.
# The assistant seldom leaves the active domain: of 1,105 MultiWOZ dev messages, its smaller pass omits a domain in one.
_POSITION_BUDGETS = {"user": 36, "system": 20}
_MIN_DOMAIN_COUNTS = {"user": 3, "system": 2}
_MAX_KEYWORD_VALUES = 30  # of one slot
_MIN_COSINE = 0.4  # from which two words count as related


class DomainSelector:
    """Ranks domains by the similarity between their keywords and the words of an utterance."""

    def __init__(self, schema: Schema) -> None:
        self._domains = schema.domains
        self._sizes = {name: 1 + len(_list_slots(domain)) for name, domain in schema.domains.items()}
        for name, size in self._sizes.items():
            if size - 1 > MAX_DOMAIN_SLOTS:
                raise InputError(
                    f"{schema.name}: {name}: the embedded parser reads at most {MAX_DOMAIN_SLOTS} slots a domain, "
                    f"got {size - 1}"
                )
        domain_keywords = [_weigh_keywords(name, domain) for name, domain in schema.domains.items()]
        all_words = [word for keywords in domain_keywords for word in keywords]
        word_indexes = {word: index for index, word in enumerate(dict.fromkeys(all_words))}
        self._vectors = np.stack([embed_word(word) for word in word_indexes])
        self._word_indexes = np.array([word_indexes[word] for word in all_words])
        self._weights = np.array([weight for keywords in domain_keywords for weight in keywords.values()], np.float32)
        self._offsets = np.cumsum([0, *map(len, domain_keywords[:-1])])

    def select_domains(self, utterance: Utterance, text: str) -> dict[str, Domain]:
        """Return the active domains and those most similar to `text`, in schema order."""
        position_budget, min_domain_count = _POSITION_BUDGETS[utterance.speaker], _MIN_DOMAIN_COUNTS[utterance.speaker]
        if sum(self._sizes.values()) <= position_budget:
            return self._domains
        scores = self._score_domains(text)
        for name in self._domains.keys() & {*utterance.state, *utterance.offers}:
            scores[name] += 0.3  # the user may return to it, or refer to it
        for name in self._domains.keys() & utterance.domains[:2]:
            scores[name] += 100
        selected_names: list[str] = []
        position_count = 0
        for name in sorted(scores, key=scores.__getitem__, reverse=True):
            position_count += self._sizes[name]
            if position_count > position_budget and len(selected_names) >= min_domain_count:
                break
            selected_names.append(name)
        return {name: domain for name, domain in self._domains.items() if name in selected_names}

    def _score_domains(self, text: str) -> dict[str, float]:
        text_vectors = np.stack([embed_word(word) for word in extract_keywords(text) or ["."]])
        similarity = np.maximum(compute_cosines(text_vectors, self._vectors) - _MIN_COSINE, 0) / (1 - _MIN_COSINE)
        best_matches = np.maximum.reduceat(similarity[:, self._word_indexes] * self._weights, self._offsets, axis=1)
        # A word that matches many domains does not discriminate between them.
        scores = best_matches / np.sqrt(np.maximum(best_matches.sum(1, keepdims=True), 1))
        return dict(zip(self._domains, scores.sum(0).tolist(), strict=True))


def _list_slots(domain: Domain) -> list[tuple[str, Slot]]:
    """Return the slots of `domain` and the fields of its records."""
    return [*domain.slots.items(), *(field for slot in domain.slots.values() for field in slot.slots.items())]


def _weigh_keywords(name: str, domain: Domain) -> dict[str, float]:
    """Return the keywords of `domain`, each with its weight."""
    weighted_texts = [(f"{split_identifier(name)} {domain.label or ''}", 3.0), (domain.description, 1.5)]
    for slot_name, slot in _list_slots(domain):
        values = " ".join((*slot.values[:_MAX_KEYWORD_VALUES], *slot.catalog[:_MAX_KEYWORD_VALUES], *slot.examples))
        weighted_texts += [(split_identifier(f"{slot_name} {slot.label or ''} {values}"), 1.0), (slot.description, 0.6)]
    weighted_texts.sort(key=lambda weighted_text: weighted_text[1])  # a repeated word keeps its highest weight
    return {".": 0.0} | {word: weight for text, weight in weighted_texts for word in extract_keywords(text)}
