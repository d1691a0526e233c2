import asyncio

import pytest

from parsingdst.graph.concurrency import map_ordered


def test_map_ordered_keeps_order_and_limits_concurrency():
    active_items, active_counts = set(), []

    async def iter_steps(item):
        for step in range(2):
            active_items.add(item)
            active_counts.append(len(active_items))
            for _ in range(20 - item):
                await asyncio.sleep(0)
            active_items.remove(item)
            yield item, step

    async def collect_results():
        return [result async for result in map_ordered(iter_steps, range(20), 3)]

    assert asyncio.run(collect_results()) == [(item, step) for item in range(20) for step in range(2)]
    assert max(active_counts) == 3


def test_map_ordered_finishes_read_items_before_input_error():
    results = []

    async def iter_item(item):
        yield item

    async def collect_results():
        async for result in map_ordered(iter_item, map(int, "12x"), 2):
            results.append(result)

    with pytest.raises(ValueError, match="'x'"):
        asyncio.run(collect_results())
    assert results == [1, 2]
