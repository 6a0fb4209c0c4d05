-- ARGV[1] names the call, ARGV[2] is its request in JSON, and the rest are values to write.
-- Records are named by the sort keys of sortkeys.py.
local head = KEYS[1]       -- hash: epoch, revision
local values = KEYS[2]     -- hash: sort key -> value
local order = KEYS[3]      -- sorted set, by bytes: the sort keys, and a change key for each document
local revisions = KEYS[4]  -- hash: a document's sort key -> revision
local claims = KEYS[5]     -- hash: lease -> JSON list of {holder, expires}
local users = KEYS[6]      -- sorted set, by bytes: the users of this bucket
local receipt = KEYS[7]    -- string, for a commit: JSON of {epoch, revision}
local request = cjson.decode(ARGV[2])
local call = redis.call
local calls = {}

-- Orders a space's documents by revision: "c", the space, NUL, 13 hex digits, the key.
local function change_key(key, revision)
    local cut = string.find(key, '\0', 1, true)
    return 'c' .. key:sub(2, cut) .. string.format('%013x', revision) .. key:sub(cut + 1)
end

local function keys_between(first, beyond, limit, newest)
    if newest then
        return call('ZRANGE', order, '(' .. beyond, '[' .. first, 'BYLEX', 'REV', 'LIMIT', 0, limit)
    end
    return call('ZRANGE', order, '[' .. first, '(' .. beyond, 'BYLEX', 'LIMIT', 0, limit)
end

local function keys_changed(first, since)
    local cut = string.find(first, '\0', 1, true)
    local space = first:sub(1, cut)
    local keys = keys_between(change_key(space, since + 1), 'c' .. space:sub(2, -2) .. '\1', -1)
    for i, key in ipairs(keys) do keys[i] = space .. key:sub(cut + 14) end
    return keys
end

local function live_queue(lease)
    local clock = call('TIME')
    local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
    local queue = {}
    for _, place in ipairs(cjson.decode(call('HGET', claims, lease) or '[]')) do
        if place[2] > now then queue[#queue + 1] = place end
    end
    return queue, now
end

-- Claims stay out of the append-only file and off the replicas, so they wait for no disk.
local function save_queue(lease, queue, milliseconds)
    redis.set_repl(redis.REPL_NONE)
    if #queue == 0 then
        call('HDEL', claims, lease)
    else
        call('HSET', claims, lease, cjson.encode(queue))
        if milliseconds > call('PTTL', claims) then call('PEXPIRE', claims, milliseconds) end
    end
    redis.set_repl(redis.REPL_ALL)
end

-- Returns the holder just ahead, or false.
local function take_place(claim)
    local queue, now = live_queue(claim.name)
    local mine = 1
    while queue[mine] and queue[mine][1] ~= claim.holder do mine = mine + 1 end
    local milliseconds = math.ceil(claim.seconds * 1000)
    queue[mine] = {claim.holder, now + milliseconds}
    save_queue(claim.name, queue, milliseconds)
    return mine > 1 and queue[mine - 1][1]
end

local function leave_place(claim)
    local others = {}
    for _, place in ipairs((live_queue(claim.name))) do
        if place[1] ~= claim.holder then others[#others + 1] = place end
    end
    save_queue(claim.name, others, -1)
end

local function forget_revision(key)
    local revision = call('HGET', revisions, key)
    if revision then
        call('ZREM', order, change_key(key, revision))
        call('HDEL', revisions, key)
    end
end

local function delete(key)
    forget_revision(key)
    call('HDEL', values, key)
    call('ZREM', order, key)
end

local function put(key, value, revision)
    call('HSET', values, key, value)
    call('ZADD', order, 0, key)
    if key:sub(1, 1) == 'd' then
        forget_revision(key)
        call('HSET', revisions, key, revision)
        call('ZADD', order, 0, change_key(key, revision))
    end
end

-- Whether the user's keys agree on what exists. Eviction takes them one by one.
local function keys_agree()
    local listed = call('ZCARD', order)
    if listed ~= call('HLEN', values) + call('HLEN', revisions) then return false end
    return listed == 0 or call('EXISTS', head) == 1
end

-- Puts the documents together again from the keys that are left. A lost value comes back empty,
-- which readers take for damage.
local function rebuild(new_epoch)
    local revision = tonumber(call('HGET', head, 'revision') or 0)
    for _, written in ipairs(call('HVALS', revisions)) do revision = math.max(revision, tonumber(written)) end
    call('HSET', head, 'epoch', new_epoch, 'revision', revision + 1)
    local known = {call('HKEYS', values), call('HKEYS', revisions), keys_between('d', 'e', -1)}
    call('DEL', order, revisions)
    for _, keys in ipairs(known) do
        for _, key in ipairs(keys) do put(key, call('HGET', values, key) or '', revision + 1) end
    end
end

local EVICTED = "ERR some of this user's keys are missing, as after an eviction; " ..
    'set maxmemory-policy noeviction, then restore the user from a backup or erase them'

-- Returns the epoch, the revision, the holder ahead, and for each range a flat list of
-- key, value and (for documents) revision. A scan by revision is left for the caller to sort and cut.
function calls.read()
    if not keys_agree() then
        if not request.shared then return redis.error_reply(EVICTED) end
        rebuild(request.new_epoch)  -- every user needs the shared partition
    end
    local ahead = false
    if request.claim ~= cjson.null then
        if call('EXISTS', head) == 0 then call('HSET', head, 'epoch', request.new_epoch, 'revision', 0) end
        ahead = take_place(request.claim)
    end
    local reply = call('HMGET', head, 'epoch', 'revision')
    reply[3] = ahead
    for _, range in ipairs(request.ranges) do
        local first, beyond, limit, newest, since = unpack(range)
        local keys = since > 0 and keys_changed(first, since) or keys_between(first, beyond, limit, newest)
        local found, of_documents = {}, first:sub(1, 1) == 'd'
        for _, key in ipairs(keys) do
            found[#found + 1] = key
            found[#found + 1] = call('HGET', values, key)
            if of_documents then found[#found + 1] = call('HGET', revisions, key) end
        end
        reply[#reply + 1] = found
    end
    return reply
end

-- A script cannot roll back. Every check comes before the first write, and that write is one
-- that a server out of memory refuses: it refuses none after it.
function calls.commit()
    local earlier = call('GET', receipt)
    if earlier then return cjson.decode(earlier) end
    if not keys_agree() then return redis.error_reply(EVICTED) end
    local epoch = call('HGET', head, 'epoch') or ''
    if epoch ~= request.epoch then return false end
    for _, expected in ipairs(request.expect) do
        if tonumber(call('HGET', revisions, expected[1]) or 0) ~= expected[2] then return false end
    end

    local revision = call('HINCRBY', head, 'revision', 1)
    if epoch == '' then
        epoch = request.new_epoch
        call('HSET', head, 'epoch', epoch)
    end
    call('ZADD', users, 0, request.user)  -- each time, in case the list was evicted
    for _, range in ipairs(request.drops) do
        for _, key in ipairs(keys_between(range[1], range[2], -1)) do delete(key) end
    end
    for _, key in ipairs(request.deletes) do delete(key) end
    for i, key in ipairs(request.puts) do put(key, ARGV[i + 2], revision) end
    call('SET', receipt, cjson.encode({epoch, revision}), 'EX', request.keep)
    if request.release ~= cjson.null then leave_place(request.release) end
    return {epoch, revision}
end

-- Returns those of the holders that still have a place.
function calls.renew()
    local queue, now = live_queue(request.name)
    local milliseconds = math.ceil(request.seconds * 1000)
    local own, renewed = {}, {}
    for _, holder in ipairs(request.holders) do own[holder] = true end
    for _, place in ipairs(queue) do
        if own[place[1]] then renewed[#renewed + 1] = place[1] end
        if own[place[1]] or place[2] > now + milliseconds then place[2] = now + milliseconds end
    end
    save_queue(request.name, queue, milliseconds)
    return renewed
end

function calls.held()
    local names = {}
    for _, name in ipairs(call('HKEYS', claims)) do
        if #live_queue(name) > 0 then names[#names + 1] = name end
    end
    return names
end

function calls.release()
    leave_place(request)
end

-- Returns the names of the logs and of the spaces, jumping from each to the next.
function calls.contents()
    local reply = {}
    for i, kind in ipairs({{'e', 'f'}, {'d', 'e'}}) do
        local names, key = {}, keys_between(kind[1], kind[2], 1)[1]
        while key do
            local name = key:sub(2, string.find(key, '\0', 1, true) - 1)
            names[#names + 1] = name
            key = keys_between(kind[1] .. name .. '\1', kind[2], 1)[1]
        end
        reply[i] = names
    end
    return reply
end

function calls.erase()
    call('UNLINK', head, values, order, revisions, claims)
    call('ZREM', users, request)
end

-- Returns 1 if the user's keys agree on what exists.
function calls.is_whole()
    if not call('ZSCORE', users, request) then return 1 end  -- erased since it was listed
    return call('EXISTS', head) == 1 and keys_agree() and 1 or 0
end

return calls[ARGV[1]]()
