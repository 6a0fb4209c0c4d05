"""The store's calls as runs of `store.lua`."""

import heapq
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from hashlib import sha1
from importlib.resources import files
from itertools import islice
from typing import Any, ClassVar

import msgspec
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from galpi.errors import StoreError
from galpi.stores.contract import (
    FORMAT_VERSION,
    SHARED,
    Claim,
    Commit,
    Contents,
    Document,
    Places,
    Receipt,
    Scan,
    Slice,
    Snapshot,
)
from galpi.stores.format import NO_STORE, require_known_format
from galpi.stores.names import name_hash
from galpi.stores.ranges import select_documents
from galpi.stores.servers import sortkeys
from galpi.stores.servers.driver import (
    CONNECT_SECONDS,
    RECEIPT_SECONDS,
    REPLY_SECONDS,
    Errors,
)
from galpi.stores.servers.redis.settings import risky_settings

SCRIPT = files(__package__).joinpath("store.lua").read_bytes()
SCRIPT_ID = sha1(SCRIPT, usedforsecurity=False).hexdigest().encode()
FORMAT_KEY = "galpi:format"
# A bucket is a cluster hash tag. It lists its own users, so that a first commit stays in one slot.
BUCKETS = 1024
UNLIMITED = -1

TRANSIENT = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.TryAgainError,
    exceptions.ReadOnlyError,
)


class RedisDriver:
    """The `Driver` for Redis, alone or as a cluster."""

    errors: ClassVar[Errors] = (exceptions.RedisError, exceptions.RedisClusterException)

    def __init__(self, url: str, create: bool) -> None:
        self._client = _connect(url)
        stored = self._client.get(FORMAT_KEY)
        if stored is None:
            if not create and not self.users("", 1):  # with users, the key was evicted
                # With the settings, so that `galpi doctor` can vet a server before its first use.
                with closing(self):
                    raise StoreError("\n".join([NO_STORE, *self._risky_settings()]))
            self._client.set(FORMAT_KEY, FORMAT_VERSION, nx=True)
        elif int(stored) < FORMAT_VERSION:
            self._client.set(FORMAT_KEY, FORMAT_VERSION)
        require_known_format(int(stored or FORMAT_VERSION))

    @staticmethod
    def is_transient(error: Exception) -> bool:
        busy = str(error).startswith("BUSY ")  # with another client's long script
        return busy or (
            isinstance(error, TRANSIENT) and not isinstance(error, exceptions.AuthenticationError)
        )

    @staticmethod
    def describe(error: Exception) -> str:
        return str(error).partition(", with args beginning with")[0]

    def read(
        self, user: str, slices: Sequence[Slice], scans: Sequence[Scan], claim: Claim | None
    ) -> Snapshot:
        ranges = [_range(s, 0) for s in slices] + [_range(s, s.since) for s in scans]
        request = {
            "ranges": ranges,
            "claim": claim,
            "new_epoch": secrets.token_hex(16),
            "shared": user == SHARED,
        }
        epoch, revision, ahead, *found = self._run("read", user, request)
        return Snapshot(
            epoch.decode() if epoch else "",
            int(revision or 0),
            [_entries(flat) for flat in found[: len(slices)]],
            [_documents(flat, scan) for flat, scan in zip(found[len(slices) :], scans, strict=True)],
            None if ahead is None else ahead.decode(),
        )

    def commit(self, user: str, commit: Commit, token: str) -> Receipt | None:
        written = sortkeys.written_values(commit)
        puts = {key: value for key, value in written.items() if value is not None}
        request = {
            "user": user,
            "epoch": commit.epoch,
            "new_epoch": token,
            "expect": [(sortkeys.document_key(space, key), at) for space, key, at in commit.expect],
            "drops": sortkeys.dropped_bounds(commit),
            "deletes": [key for key in written if key not in puts],
            "puts": list(puts),
            "release": commit.release,
            "keep": RECEIPT_SECONDS,
        }
        reply = self._run("commit", user, request, *puts.values(), token=token)
        return Receipt(reply[0].decode(), reply[1]) if reply else None

    def release(self, user: str, claim: Claim) -> None:
        self._run("release", user, claim)

    def renew(self, places: Places, seconds: float) -> set[str]:
        self._client.script_load(SCRIPT)
        pipeline = self._client.pipeline(transaction=False)
        for (user, name), holders in places.items():
            keys, _ = _keys_of(user)
            request = msgspec.json.encode({"name": name, "holders": holders, "seconds": seconds})
            pipeline.execute_command("EVALSHA", SCRIPT_ID, len(keys), *keys, "renew", request)
        return {holder.decode() for holders in pipeline.execute() for holder in holders}

    def held(self, user: str) -> set[str]:
        return {name.decode() for name in self._run("held", user, None)}

    def contents(self, user: str) -> Contents:
        return Contents(*([name.decode() for name in names] for names in self._run("contents", user, None)))

    def users(self, after: str, limit: int | None) -> list[str]:
        page = 1000 if limit is None else 2 * limit // BUCKETS + 4
        pipeline = self._client.pipeline(transaction=False)
        for bucket in range(BUCKETS):
            pipeline.zrangebylex(_users_key(bucket), f"({after}", "+", 0, page)
        buckets = [self._bucket_users(bucket, names, page) for bucket, names in enumerate(pipeline.execute())]
        return list(islice(heapq.merge(*buckets), limit))

    def erase(self, user: str) -> None:
        self._run("erase", user, user)

    def check(self) -> list[str]:
        findings = self._risky_settings()
        if not self._client.exists(FORMAT_KEY):
            findings.append(NO_STORE)
        return findings + [
            f"Some of the keys of user {user!r} are missing; Redis may have evicted them."
            for user in [SHARED, *self.users("", None)]
            if not self._run("is_whole", user, user)
        ]

    def close(self) -> None:
        self._client.close()

    def _risky_settings(self) -> list[str]:
        client = self._client
        nodes = [client] if isinstance(client, redis.Redis) else _primaries(client)
        return list(dict.fromkeys(finding for node in nodes for finding in risky_settings(node)))

    def _bucket_users(self, bucket: int, names: Any, page: int) -> Iterator[str]:
        """The first page's users, and further pages as they are wanted."""
        while True:
            yield from (name.decode() for name in names)
            if len(names) < page:
                return
            names = self._client.zrangebylex(_users_key(bucket), b"(" + names[-1], "+", 0, page)

    def _run(self, call: str, user: str, request: object, *values: bytes, token: str = "") -> Any:
        keys, receipts = _keys_of(user)
        if token:
            keys = (*keys, receipts + token.encode())
        arguments = b"%d" % len(keys), *keys, call.encode(), msgspec.json.encode(request), *values
        try:
            return self._execute(b"EVALSHA", SCRIPT_ID, *arguments)
        except exceptions.NoScriptError:
            return self._execute(b"EVAL", SCRIPT, *arguments)

    def _execute(self, name: bytes, *arguments: bytes) -> Any:
        if isinstance(self._client, redis.RedisCluster):
            return self._client.execute_command(name.decode(), *arguments)  # type: ignore[no-untyped-call]
        # The client's own encoding, retrying and bookkeeping take longer than the server does.
        words = [b"$%d\r\n%b\r\n" % (len(word), word) for word in (name, *arguments)]
        pool: Any = self._client.connection_pool
        connection = pool.get_connection()
        try:
            connection.send_packed_command([b"".join([b"*%d\r\n" % len(words), *words])])
            return connection.read_response()
        except BaseException:
            connection.disconnect()  # or the next caller could get this reply
            raise
        finally:
            pool.release(connection)


@lru_cache(maxsize=256)
def _keys_of(user: str) -> tuple[tuple[bytes, ...], bytes]:
    """In the script's order, and how the keys of the user's receipts begin."""
    owner = name_hash(user)
    bucket = int(owner[:4], 16) % BUCKETS
    own = [
        f"galpi:{{{bucket}}}:{owner}:{kind}" for kind in ("head", "values", "order", "revisions", "claims")
    ]
    return tuple(key.encode() for key in (*own, _users_key(bucket))), b"galpi:{%d}:receipt:" % bucket


def _connect(url: str) -> redis.Redis | redis.RedisCluster:
    options: dict[str, Any] = {
        "socket_connect_timeout": CONNECT_SECONDS,
        "socket_timeout": REPLY_SECONDS,
        "socket_keepalive": True,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    node = redis.Redis.from_url(url, **options)
    if not _is_cluster(node):
        return node
    node.close()
    return redis.RedisCluster.from_url(url, **options)


def _is_cluster(node: redis.Redis) -> bool:
    try:
        return bool(node.info("cluster").get("cluster_enabled"))
    except exceptions.NoPermissionError:  # an ACL may count INFO as dangerous, but never HELLO
        words = node.execute_command("HELLO", 2)  # type: ignore[no-untyped-call]
        return bool(words[words.index(b"mode") + 1] == b"cluster")


def _primaries(cluster: redis.RedisCluster) -> list[redis.Redis]:
    return [
        cluster.get_redis_connection(node)
        for node in cluster.nodes_manager.get_nodes_by_server_type("primary")
    ]


def _users_key(bucket: int) -> str:
    return f"galpi:{{{bucket}}}:users"


def _range(asked: Slice | Scan, since: int) -> tuple[str, str, int, bool, int]:
    return *sortkeys.bounds(asked), UNLIMITED if asked.limit is None else asked.limit, asked.newest, since


def _entries(flat: list[bytes]) -> list[tuple[int, bytes]]:
    return sorted(zip(map(sortkeys.position_of, flat[::2]), flat[1::2], strict=True))


def _documents(flat: list[bytes], scan: Scan) -> list[Document]:
    records = zip(flat[::3], flat[1::3], flat[2::3], strict=True)
    found = (Document(sortkeys.key_of(key.decode()), value, int(at)) for key, value, at in records)
    return select_documents(found, scan)
