"""A job is pickled once per rank, into memory that its workers map: they share one copy of its arrays."""

from __future__ import annotations

import io
import mmap
import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from islands.runs.reachability import is_library
from islands.runtime.ranks.pickling import JobPickler
from islands.runtime.workers.shared_file import SharedFile

ALIGNMENT = 64
SLICE_BYTES = 2**20


class PayloadAddress(NamedTuple):
    """The last of `spans` is the pickle, and the others are its arrays."""

    path: str
    spans: list[tuple[int, int]]

    def load(self) -> Any:
        with Path(self.path).open("rb") as file:
            # Copy-on-write: an objective that writes to its data changes only its own worker's.
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        *arrays, pickled = (memory[start:end] for start, end in self.spans)
        return pickle.loads(pickled, buffers=arrays)


class _ArrayPickler(JobPickler):
    """NumPy hands over only plain, contiguous arrays. `table[:, :-1]` would be pickled whole, and copied per worker."""

    def __init__(self) -> None:
        self.saw_user_code = False
        self._stream = io.BytesIO()
        self._buffers: list[pickle.PickleBuffer] = []
        self._scattered: dict[int, NDArray[Any]] = {}
        super().__init__(self._stream, protocol=5, buffer_callback=self._buffers.append)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType | type) and not is_library(obj.__module__):
            self.saw_user_code = True
        scattered = type(obj) is np.memmap or (type(obj) is np.ndarray and not obj.flags.forc)
        if not scattered or obj.dtype.hasobject or obj.nbytes < SLICE_BYTES:
            return super().reducer_override(obj)
        by_column = abs(obj.strides[0]) < abs(obj.strides[-1])
        stand_in = pickle.PickleBuffer(bytearray(1))
        self._scattered[id(stand_in)] = obj.T if by_column else obj
        return np.ndarray, (obj.shape, obj.dtype, stand_in, 0, None, "F" if by_column else "C")

    def blocks(self) -> Iterator[Iterable[bytes | memoryview]]:
        """The pieces of each array, and last of the pickle."""
        for buffer in self._buffers:
            if (array := self._scattered.get(id(buffer))) is None:
                yield [buffer.raw()]
            else:
                yield (rows.tobytes() for rows in np.array_split(array, array.nbytes // SLICE_BYTES))
        yield [self._stream.getbuffer()]


class Payload:
    def __init__(self, job: object) -> None:
        pickler = _ArrayPickler()
        try:
            pickler.dump(job)
        except Exception as error:
            raise TypeError(
                f"The objective, or something that it uses, cannot be sent to a worker process: {error}. "
                "Create that object inside the objective, move the objective to a module of its own, "
                "or pass workers=0 (n_jobs=0 to an estimator) to evaluate in this process."
            ) from error
        self.has_user_code = pickler.saw_user_code
        self._shared = SharedFile("islands-job")
        file, spans = self._shared.file, []
        for pieces in pickler.blocks():
            file.write(bytes(-file.tell() % ALIGNMENT))
            start = file.tell()
            file.writelines(pieces)
            spans.append((start, file.tell()))
        file.flush()
        self.address = PayloadAddress(self._shared.path, spans)

    def close(self) -> None:
        self._shared.close()
