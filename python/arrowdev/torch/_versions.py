"""Refuses, at import, a PyTorch on which a worker could crash."""

import importlib
import inspect
import re
from functools import reduce

import torch

OLDEST = 2, 3
# The parameters of a worker loop that the transport replaces or reads.
LOOP_PARAMETERS = frozenset(
    ("index_queue", "data_queue", "done_event", "collate_fn", "worker_id", "num_workers")
)
# Each unpublished name that this package uses, by module.
_NAMES = {
    "torch": "UntypedStorage._new_shared autograd._profiler_enabled",
    "torch._utils": "ExceptionWrapper",
    "torch.utils.data.dataloader": "DataLoader._get_iterator "
    "DataLoader.multiprocessing_context.fset _MultiProcessingDataLoaderIter._next_data "
    "_SingleProcessDataLoaderIter._next_data _BaseDataLoaderIter _DatasetKind.create_fetcher",
    "torch.utils.data._utils.fetch": "_MapDatasetFetcher.fetch",
    "torch.utils.data._utils.collate": "default_collate_fn_map collate_tensor_fn collate_int_fn",
    "torch.utils.data._utils.pin_memory": "_pin_memory_loop",
    "torch.utils.data._utils.worker": "_worker_loop _ResumeIteration _IterableDatasetStopIteration",
}


def require_supported() -> None:
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < OLDEST:
        raise ImportError(
            f"arrowdev.torch needs PyTorch {OLDEST[0]}.{OLDEST[1]} or newer, and this is "
            f"{torch.__version__}; upgrade it, or use torch.utils.data.DataLoader"
        )
    for module, names in _NAMES.items():
        for name in names.split():
            try:
                reduce(getattr, name.split("."), importlib.import_module(module))
            except (ImportError, AttributeError):
                raise _moved(f"{module}.{name}") from None
    loop = inspect.signature(torch.utils.data._utils.worker._worker_loop)
    if missing := LOOP_PARAMETERS - loop.parameters.keys():
        raise _moved(f"parameter {min(missing)} in its worker loop")


def _moved(what: str) -> ImportError:
    return ImportError(
        f"arrowdev.torch does not support PyTorch {torch.__version__}, which has no {what}; "
        "upgrade arrowdev, or use torch.utils.data.DataLoader"
    )


require_supported()
