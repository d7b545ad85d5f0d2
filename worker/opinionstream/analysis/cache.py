"""Findings by model version and sentence, in memory or in Redis. A Redis that is slow, full or away is a miss."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any, Protocol
from urllib.parse import urlsplit
from zlib import crc32

import msgspec

from opinionstream.analysis.findings import Finding
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.secret_files import read_secret

log = logging.getLogger(__name__)

_MEMORY_ENTRIES = 50_000
_TIME_LIMIT = 0.5  # seconds for a round trip
_START_LIMIT = 5.0
_TICK = 0.01
_REST = 15.0  # seconds between tries of a Redis that has failed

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
        from redis.asyncio import Redis  # slow to import, and most runs have no Redis
        from redis.asyncio.retry import Retry
        from redis.backoff import NoBackoff
        from redis.exceptions import RedisError

        options: dict[str, Any] = {"retry": Retry(NoBackoff(), 1)}  # once, for a connection that went stale
        if settings.redis_password_file:
            options["password"] = read_secret(settings.redis_password_file, "--redis-password-file")
        if settings.redis_ca:
            if not url.startswith("rediss://"):
                raise SettingsError("--redis-ca needs a rediss:// address in --redis.")
            options["ssl_ca_certs"] = str(settings.redis_ca)
        try:
            parts = urlsplit(url)
            if "@" in parts.path + parts.fragment or ("@" in parts.query and "=" not in parts.query):
                raise ValueError  # the password holds a bare / ? or #, so its start would show as the address
            self._redis = Redis.from_url(url, **options)
            self._redis.connection_pool.connection_kwargs["decode_responses"] = False
            self._redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]  # checks the URL's options
        except (ValueError, TypeError, RedisError):
            raise SettingsError(
                "--redis must look like redis://HOST:PORT or rediss://HOST:PORT, with any password percent-encoded."
            ) from None
        given = self._redis.connection_pool.connection_kwargs
        if given.get("ssl_cert_reqs", "required") != "required" or not given.get("ssl_check_hostname", True):
            raise SettingsError(
                "Redis's certificate is always verified. Remove ssl_cert_reqs and ssl_check_hostname from --redis, "
                "and give --redis-ca for a private authority."
            )
        self._address = parts.netloc.rpartition("@")[2] or parts.path  # without the password
        self._seconds = settings.cache_seconds
        self._resting: set[str] = set()  # "read" or "write": a full Redis still answers reads
        self._recovery: asyncio.Task[None] | None = None
        self.failures = 0

    async def verify(self) -> None:
        """Try each command in a form that writes nothing. Raises SettingsError or UnavailableError."""
        await self._call(self._redis.mget([_key("", "")]), _START_LIMIT)
        await self._call(self._redis.set(_key("", ""), b"", xx=True), _START_LIMIT)
        await self._call(self._redis.eval(_STORE, 0), _START_LIMIT)

    async def connect(self) -> None:
        """A refusal is an error. An outage is not, or losing the cache would keep workers from starting."""
        try:
            await self.verify()
        except UnavailableError as error:
            self._rest("write", error)

    async def close(self) -> None:
        if self._recovery:
            self._recovery.cancel()
        await self._redis.aclose()

    async def get(self, model: str, sentences: Sequence[str]) -> dict[str, Finding]:
        keys = [_key(model, sentence) for sentence in sentences]
        values = await self._attempt("read", lambda: self._redis.mget(keys)) if keys else None
        found = {}
        for sentence, key, value in zip(sentences, keys, values or (), strict=False):
            if value and value[:4] == _checksum(key, value[4:]):
                with suppress(msgspec.DecodeError):
                    found[sentence] = _decode(value[4:])
        return found

    async def put(self, model: str, findings: Mapping[str, Finding]) -> None:
        keys = [_key(model, sentence) for sentence in findings]
        contents = map(_encode, findings.values())
        values = [_checksum(key, content) + content for key, content in zip(keys, contents, strict=True)]
        await self._attempt("write", lambda: self._redis.eval(_STORE, len(keys), *keys, self._seconds, *values))

    async def _attempt(self, kind: str, command: Callable[[], Awaitable[Any]]) -> Any:
        if kind not in self._resting:
            try:
                return await self._call(command(), _TIME_LIMIT)
            except UnavailableError as error:
                self._rest(kind, error)
        return None

    def _rest(self, kind: str, error: UnavailableError) -> None:
        from redis.exceptions import ResponseError

        self.failures += 1
        if not self._resting:
            log.warning("%s Going on without it.", error)
            self._recovery = asyncio.create_task(self._recover())
        self._resting |= {kind} if isinstance(error.__cause__, ResponseError) else {"read", "write"}

    async def _recover(self) -> None:
        """In the background, so that a hung Redis holds up no batch after the first."""
        with suppress(SettingsError):  # the next batch meets it too, and ends the worker
            while True:
                await asyncio.sleep(_REST)
                try:
                    await self.verify()
                except UnavailableError:
                    self.failures += 1
                else:
                    log.info("Redis at %s answers again.", self._address)
                    break
        self._resting.clear()

    async def _call(self, command: Awaitable[Any], seconds: float) -> Any:
        from redis.exceptions import AuthenticationError, AuthorizationError, NoPermissionError, RedisError

        redis = f"Redis at {self._address}"
        try:
            return await _within(seconds, command)
        except (AuthenticationError, AuthorizationError):
            raise SettingsError(f"{redis} refused the password. Check --redis and --redis-password-file.") from None
        except NoPermissionError:
            raise SettingsError(f"{redis} denies access. Grant MGET, EVAL and SET on opinionstream:*.") from None
        except (RedisError, OSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise SettingsError(f"The certificate of {redis} is not trusted. Check --redis-ca.") from None
            # Only the type: Redis quotes the arguments of a command that it does not know, a password among them.
            raise UnavailableError(f"{redis} failed with {type(error).__name__}. Check --redis.") from error


async def _within(seconds: float, command: Awaitable[Any]) -> Any:
    """The time is counted in ticks of the event loop, so that a busy loop is not taken for a slow Redis."""
    task = asyncio.ensure_future(command)
    try:
        for _ in range(round(seconds / _TICK)):
            if (await asyncio.wait([task], timeout=_TICK))[0]:
                return task.result()
        raise TimeoutError
    finally:
        task.cancel()


def _checksum(key: bytes, content: bytes) -> bytes:
    return crc32(content, crc32(key)).to_bytes(4)
