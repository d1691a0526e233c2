"""Per-domain JGA as published in Table 1 of the ParsingDST paper (Wu et al. 2023)."""

from typing import NamedTuple

DOMAINS = ["attraction", "hotel", "restaurant", "taxi", "train"]

NOTE = (
    "Published rows are zero-shot on the whole test set, from Table 1 of Wu et al. (2023). "
    "They compare with a zero-shot run under --gold-domains and --protocol paper. Averages are those of the five cells."
)


class PublishedRow(NamedTuple):
    system: str
    version: str
    cells: tuple[float, ...]

    @property
    def average(self) -> float:
        """The mean of `cells`. Some averages in the paper differ from the mean of their cells."""
        return sum(self.cells) / len(self.cells)


ROWS = [
    PublishedRow("SimpleTOD++", "2.1", (28.01, 17.69, 15.57, 59.22, 27.75)),
    PublishedRow("T5DST", "2.1", (33.09, 21.21, 21.65, 64.62, 35.42)),
    PublishedRow("TransferQA", "2.1", (31.25, 22.72, 26.28, 61.87, 36.72)),
    PublishedRow("IC-DST Codex", "2.1", (59.97, 46.69, 57.28, 71.35, 49.37)),
    PublishedRow("IC-DST davinci-003", "2.1", (50.69, 38.55, 43.98, 71.25, 45.99)),
    PublishedRow("IC-DST GPT-3.5", "2.1", (59.32, 40.20, 46.50, 68.32, 52.87)),
    PublishedRow("ParsingDST davinci-003", "2.1", (64.60, 39.92, 62.55, 80.45, 51.89)),
    PublishedRow("ParsingDST GPT-3.5", "2.1", (64.95, 46.76, 67.04, 80.26, 62.78)),
    PublishedRow("  without filter", "2.1", (63.15, 45.35, 66.60, 80.25, 58.41)),
    PublishedRow("  without framework", "2.1", (64.92, 46.63, 66.95, 75.42, 52.63)),
    PublishedRow("IC-DST GPT-3.5", "2.4", (59.81, 40.20, 46.80, 68.32, 52.87)),
    PublishedRow("ParsingDST GPT-3.5", "2.4", (65.63, 46.76, 67.67, 80.58, 62.59)),
]
