"""Weighted sampling of examples from several pools."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from parsingdst.training.examples import Example


class Pool(NamedTuple):
    """Examples, their sampling weight, and the augmentation to apply to each draw."""

    examples: list[Example]
    weight: float
    augment_example: Callable[[Example, Random], Example] | None = None


def split_by_speaker(pool: Pool, system_fraction: float = 0.25) -> list[Pool]:
    """Return one pool for each speaker, where the system's has `system_fraction` of the weight."""
    return [
        pool._replace(
            examples=[example for example in pool.examples if example.utterance.speaker == speaker],
            weight=pool.weight * fraction,
        )
        for speaker, fraction in (("user", 1 - system_fraction), ("system", system_fraction))
    ]


def create_sampler(pools: list[Pool]) -> Callable[[Random], Example]:
    """Return a function that draws one example. Empty pools are ignored."""
    filled_pools = [pool for pool in pools if pool.examples]
    weights = [pool.weight for pool in filled_pools]

    def draw_example(random: Random) -> Example:
        [pool] = random.choices(filled_pools, weights)
        example = random.choice(pool.examples)
        return pool.augment_example(example, random) if pool.augment_example else example

    return draw_example
