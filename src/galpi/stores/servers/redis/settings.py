"""Settings with which Redis loses acknowledged writes."""

import redis


def risky_settings(node: redis.Redis) -> list[str]:
    try:
        info = node.info()
    except redis.exceptions.NoPermissionError:
        return [
            "Redis does not allow INFO, so check yourself that it has appendonly yes, appendfsync always "
            "and maxmemory-policy noeviction."
        ]
    findings = []
    if (policy := info["maxmemory_policy"]) != "noeviction":
        findings.append(
            f"Redis has maxmemory-policy {policy}, so it deletes keys when memory is full; set noeviction."
        )
    if not info["aof_enabled"]:
        return [
            *findings,
            "Redis has appendonly no, so a restart loses every turn since its last snapshot, if any; "
            "set appendonly yes.",
        ]
    if info["aof_last_write_status"] != "ok":
        findings.append("Redis could not write its append-only file; check its disk.")
    try:
        sync = node.config_get("appendfsync")["appendfsync"]
    except redis.ResponseError:
        return [*findings, "Redis does not allow CONFIG GET, so check yourself that appendfsync is always."]
    if sync != "always":
        findings.append(
            f"Redis has appendfsync {sync}, so a power cut loses the last acknowledged turns; set always."
        )
    return findings
