"""Dump a server's raw contents to a file and load them back, without galpi.

Galpi never sees the load, so the server then holds the old layout and the old version marker.
"""

import base64
import json
import subprocess

from bson import json_util

from tests.servers.launch import program

# Comments, psql's own commands, and a setting that PostgreSQL 16 and older refuse.
UNPORTABLE_LINES = ("--", "\\", "SET transaction_timeout")


def dump_postgres(server, path):
    command = [program("pg_dump"), "--no-owner", "--no-privileges", "--inserts", server.url]
    script = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    lines = [line for line in script.splitlines() if line and not line.startswith(UNPORTABLE_LINES)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def load_postgres(server, path):
    server.empty()
    server.run(path.read_text(encoding="utf-8"))


def dump_redis(server, path):
    """One command a line, with its arguments in base64. Redis and Valkey do not share DUMP's format."""
    with server.client() as client:
        lasting = [key for key in sorted(client.keys()) if client.ttl(key) == -1]
        commands = [_command_to_restore(client, key) for key in lasting]
    encoded = [[base64.b64encode(word).decode() for word in command] for command in commands]
    path.write_text("".join(json.dumps(command) + "\n" for command in encoded))


def _command_to_restore(client, key):
    kind = client.type(key)
    if kind == b"string":
        return [b"SET", key, client.get(key)]
    if kind == b"hash":
        return [b"HSET", key, *(word for pair in client.hgetall(key).items() for word in pair)]
    assert kind == b"zset", kind
    command = [b"ZADD", key]
    for member, score in client.zrange(key, 0, -1, withscores=True):
        command += [str(score).encode(), member]
    return command


def load_redis(server, path):
    server.empty()
    for line in path.read_text().splitlines():
        server.run(*map(base64.b64decode, json.loads(line)))


def dump_mongodb(server, path):
    """One collection a line, with its indexes, in canonical Extended JSON."""
    with server.client() as client, path.open("w") as file:
        for name in sorted(client.galpi.list_collection_names()):
            collection = client.galpi[name]
            dump = {
                "name": name,
                "indexes": list(collection.list_indexes()),
                "documents": list(collection.find({"applied": {"$exists": False}})),  # receipts expire
            }
            print(json_util.dumps(dump, json_options=json_util.CANONICAL_JSON_OPTIONS), file=file)


def load_mongodb(server, path):
    with server.client() as client:
        client.drop_database("galpi")  # emptying would keep today's indexes
        for line in path.read_text().splitlines():
            dump = json_util.loads(line)
            client.galpi.command("createIndexes", dump["name"], indexes=dump["indexes"])
            if dump["documents"]:
                client.galpi[dump["name"]].insert_many(dump["documents"])
