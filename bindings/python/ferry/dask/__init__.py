"""Tiles, channels and cells on a `dask.distributed` cluster, with the results of one process.

Everything is a task that the scheduler can run again, so a lost worker costs only time.

Each worker opens its own `device`: by default its $FERRY_DEVICE, else "auto". A name applies to
every worker, and a function is called on each to give one. `threads` is for each task, and is 1 by
default, as a worker runs as many tasks at once as it has threads.
"""

try:
    import distributed  # noqa: F401
except ImportError as missing:
    raise ImportError("ferry.dask needs Dask: pip install 'ferry-offload[dask]'") from missing

from ._cells import PartitionedLocator
from ._channelizer import channelize
from ._tiles import ImageCollection, search

__all__ = ["ImageCollection", "PartitionedLocator", "channelize", "search"]
