"""One user's stored data: typed, cached and encrypted records over the store contract.

Start at `session.py`. Each of these uses only those after it:

    cache.py     SessionCache   hands out each user's session, within a bound on memory
    session.py   UserSession    the lock, and transactions that are planned again on a conflict
    log.py       MessageLog     reads messages, from the cache where it can
    replica.py   Replica        reads and commits, and keeps this process's caches level with them

The replica's parts are `record_cache.py`, `message_cache.py`, `slots.py` and `encryption.py`.
All that changes a conversation is in `appending.py`, `rewriting.py`, `forking.py` and `expiry.py`.
"""
