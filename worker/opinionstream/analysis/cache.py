"""Findings by model version and sentence, in memory or in Redis. Any trouble with the cache is a miss."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, Protocol
from urllib.parse import urlsplit
from zlib import crc32

import msgspec

from opinionstream.analysis.findings import Finding
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import SettingsError, UnavailableError

log = logging.getLogger(__name__)

_MEMORY_ENTRIES = 50_000
_TIME_LIMIT = 1.0  # seconds for a round trip
_START_LIMIT = 10.0
_REST = 15.0  # seconds for which Redis is left alone after a failure

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Finding).decode

# One command for a batch: the client spends more on each command in a pipeline than the server does.
_STORE = "for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i + 1], 'EX', ARGV[1]) end"


class Cache(Protocol):
    failures: int

    async def get(self, model: str, sentences: Sequence[str]) -> dict[str, Finding]: ...

    async def put(self, model: str, findings: Mapping[str, Finding]) -> None: ...


def _key(model: str, sentence: str) -> bytes:
    digest = blake2b(sentence.encode(), digest_size=16).hexdigest()
    return f"opinionstream:{model}:{digest}".encode()


class MemoryCache:
    """Drops the entries that were used longest ago."""

    failures = 0

    def __init__(self, entries: int = _MEMORY_ENTRIES) -> None:
        self._entries = entries
        self._findings: OrderedDict[bytes, Finding] = OrderedDict()

    async def get(self, model: str, sentences: Sequence[str]) -> dict[str, Finding]:
        found = {}
        for sentence in sentences:
            if (key := _key(model, sentence)) in self._findings:
                self._findings.move_to_end(key)
                found[sentence] = self._findings[key]
        return found

    async def put(self, model: str, findings: Mapping[str, Finding]) -> None:
        self._findings.update((_key(model, sentence), finding) for sentence, finding in findings.items())
        while len(self._findings) > self._entries:
            self._findings.popitem(last=False)


class RedisCache:
    """A value is a checksum of its key and content, then the content, so that rubbish cannot pass as a finding."""

    def __init__(self, url: str, settings: AnalysisSettings) -> None:
        from redis.asyncio import Redis
        from redis.asyncio.retry import Retry
        from redis.backoff import NoBackoff

        options: dict[str, Any] = {"retry": Retry(NoBackoff(), 1)}  # once, for a connection that went stale
        if settings.redis_password_file:
            options["password"] = settings.redis_password_file.read_text(encoding="utf-8").rstrip("\r\n")
        if settings.redis_ca:
            if not url.startswith("rediss://"):
                raise SettingsError("--redis-ca needs a rediss:// address in --redis.")
            options["ssl_ca_certs"] = str(settings.redis_ca)
        try:
            self._redis = Redis.from_url(url, **options)
        except ValueError:
            raise SettingsError("--redis must look like redis://HOST:PORT or rediss://HOST:PORT.") from None
        parts = urlsplit(url)
        self._address = parts.netloc.rpartition("@")[2] or parts.path  # without the password
        self._seconds = settings.cache_seconds
        self._resting_until = {"read": 0.0, "write": 0.0}  # a full Redis still answers reads
        self.failures = 0

    async def connect(self) -> None:
        from redis.exceptions import AuthenticationError, NoPermissionError, RedisError

        try:
            async with asyncio.timeout(_START_LIMIT):
                await self._redis.mget([_key("", "")])
        except (AuthenticationError, NoPermissionError):
            advice = "Check the password in --redis or --redis-password-file, and its permissions."
            raise SettingsError(f"Redis at {self._address} refused us. {advice}") from None
        except (RedisError, OSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise SettingsError(f"Cannot verify Redis at {self._address}. Check --redis-ca.") from error
            cause = str(error).rstrip(".") or "timed out"
            raise UnavailableError(f"Redis at {self._address} does not answer ({cause}). Check --redis.") from error

    async def close(self) -> None:
        await self._redis.aclose()

    async def get(self, model: str, sentences: Sequence[str]) -> dict[str, Finding]:
        keys = [_key(model, sentence) for sentence in sentences]
        values = await self._attempt("read", lambda: self._redis.mget(keys)) if keys else None
        found = {}
        for sentence, key, value in zip(sentences, keys, values or (), strict=False):
            if value and value[:4] == _checksum(key, value[4:]):
                found[sentence] = _decode(value[4:])
        return found

    async def put(self, model: str, findings: Mapping[str, Finding]) -> None:
        keys = [_key(model, sentence) for sentence in findings]
        contents = map(_encode, findings.values())
        values = [_checksum(key, content) + content for key, content in zip(keys, contents, strict=True)]
        await self._attempt("write", lambda: self._redis.eval(_STORE, len(keys), *keys, self._seconds, *values))

    async def _attempt(self, kind: str, call: Callable[[], Awaitable[Any]]) -> Any:
        from redis.exceptions import RedisError, ResponseError

        if time.monotonic() < self._resting_until[kind]:
            return None
        try:
            async with asyncio.timeout(_TIME_LIMIT):
                return await call()
        except (RedisError, OSError) as error:
            self.failures += 1
            for rested in [kind] if isinstance(error, ResponseError) else list(self._resting_until):
                self._resting_until[rested] = time.monotonic() + _REST
            cause = type(error).__name__
            log.warning(
                "Redis at %s failed a %s (%s). Going on without it for %d s.", self._address, kind, cause, _REST
            )
            return None


def _checksum(key: bytes, content: bytes) -> bytes:
    return crc32(content, crc32(key)).to_bytes(4)
