"""An upload in the database. It holds secrets that no hook has seen yet, so it is encrypted."""

import time
from functools import lru_cache, partial

import zstandard
from django.db import transaction
from django.utils import timezone

from apps.core import keys
from apps.tenants.models import organisation_key
from apps.transfers.models import Chunk, Import

CHUNK_BYTES = 512 * 1024
DELETED_AT_ONCE = 16


class Gone(Exception):
    """The job ended or went on elsewhere, so this worker must leave it."""


def seal(job: Import, data: bytes | bytearray) -> bytes:
    return keys.encrypt(_key(job), zstandard.compress(data, 1))


def unseal(job: Import, sealed: bytes | memoryview) -> bytes:
    return zstandard.decompress(keys.decrypt(_key(job), sealed))


def _key(job: Import) -> bytes:
    return keys.derive(organisation_key(job.organisation_id), f"upload {job.id}")


class Writer:
    """Each chunk commits alone, so the write lock is never held for long."""

    def __init__(self, job: Import) -> None:
        self.job, self.size = job, 0
        self._pending, self._number = bytearray(), 0

    def write(self, data: bytes) -> None:
        self._pending += data
        self.size += len(data)
        while len(self._pending) >= CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        job, sealed = self.job, seal(self.job, self._pending[:CHUNK_BYTES])
        with transaction.atomic():
            Import.objects.filter(pk=job.pk).update(touched_at=timezone.now())
            Chunk.objects.create(
                organisation_id=job.organisation_id, job=job, number=self._number, sealed=sealed
            )
        del self._pending[:CHUNK_BYTES]
        self._number += 1


class Reader:
    def __init__(self, job: Import) -> None:
        self._chunk = lru_cache(maxsize=8)(partial(_fetch, job))

    def read(self, start: int, stop: int) -> bytes:
        return b"".join(
            self._chunk(at // CHUNK_BYTES)[max(start - at, 0) : stop - at]
            for at in range(start - start % CHUNK_BYTES, stop, CHUNK_BYTES)
        )


def _fetch(job: Import, number: int) -> bytes:
    chunk = Chunk.objects.filter(job=job, number=number).first()
    if chunk is None:
        raise Gone
    return unseal(job, chunk.sealed)


def discard(job: Import, *, seconds: float) -> bool:
    """Deletes the upload for that long. Says whether all of it is gone."""
    deadline = time.monotonic() + seconds
    batch = Chunk.objects.filter(job=job).values_list("pk", flat=True)[:DELETED_AT_ONCE]
    while Chunk.objects.filter(pk__in=batch).delete()[0] == DELETED_AT_ONCE:
        if time.monotonic() > deadline:
            return False
    return True
