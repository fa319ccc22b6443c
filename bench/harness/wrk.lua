-- Holds wrk still at both ends of its run, so that the server is measured with its connections open.
-- wrk asks for one request to verify it, then connects, then asks for those that it sends.
sent = -1
local worker, text

local function pause(line)
    io.write(line, "\n")
    io.flush()
    io.read()
end

function setup(thread)
    worker = thread
end

function init()
    text = wrk.format()
end

function request()
    if sent == 0 then pause("Connected") end
    sent = sent + 1
    return text
end

function done(summary, latency)
    local errors = summary.errors
    pause(string.format('Figures: {"sent": %d, "answered": %d, "errors": %d, "p99": %d}',
        worker:get("sent"), summary.requests,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout, latency:percentile(99) * 1000))
end
