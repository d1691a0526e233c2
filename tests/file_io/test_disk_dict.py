from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from parsingdst.file_io.temporary_storage import DiskDict


def test_disk_dict_returns_own_value_to_each_thread():
    with closing(DiskDict()) as values, ThreadPoolExecutor(8) as executor:

        def store_and_load(number):
            values[str(number)] = number
            return values.get(str(number))

        assert list(executor.map(store_and_load, range(2000))) == list(range(2000))
