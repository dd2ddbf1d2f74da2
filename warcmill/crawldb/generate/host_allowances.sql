-- For each host that has URLs waiting: from when it may be listed, and for how many. Times are milliseconds.
WITH judged AS (
    SELECT host_key, list({pattern: pattern, weight: weight}) AS verdicts, min(weight) FILTER (pattern = '') AS weight
    FROM verdicts
    GROUP BY host_key
), paced AS (
    SELECT *, coalesce(site_delay, $delay) AS own_delay, if(ignore_robots, NULL, crawl_delay) AS asked_delay,
        greatest(asked_delay, own_delay) AS delay
    FROM waiting LEFT JOIN hosts USING (host_key) LEFT JOIN judged USING (host_key) LEFT JOIN sites USING (host)
)
SELECT
    host_id,
    address,
    hash(domain) AS domain_id,
    in_scope,
    verdicts,
    patterns,
    list_transform(traps, lambda trap: trap.name) AS traps,
    -- A few URLs are enough to learn whether a host that seemed dead still is.
    greatest(1, floor(coalesce(weight, 1) * least(
        $max_per_host, $time_limit / greatest(delay, $quickest_request), if(strikes > $short_strikes, 5, NULL)
    )))::BIGINT AS budget,
    coalesce(site_max_pages, $max_pages_per_host) - coalesce(urls_tried, 0) AS room,
    -- Old failures fade, so that a host which has recovered gets its chance.
    coalesce(
        $first_success_rate + (success_rate - $first_success_rate) * pow(0.5, greatest(0, $now - updated) / $half_life),
        $first_success_rate
    ) AS host_success,
    greatest(
        0,
        -- The task itself waits out a short pause, but only generate looks a name up again.
        -- A row that was updated after now was written before the clock was set back.
        CASE WHEN next_request > greatest($now, updated) + 1000 * greatest(delay, $patience) OR len(addresses) = 0
            THEN next_request END,
        CASE WHEN asked_delay > greatest($max_crawl_delay, own_delay)
            THEN list_min(list_transform(robots, lambda file: if(file.failures = 0, file.expires, NULL))) END,
        -- An hour at least, or a private name with a short TTL would keep a run waiting for ever.
        CASE WHEN host_key IN (FROM private_hosts) THEN greatest(addresses_expire, next_request + 3600000) END
    ) AS ready,
    list_transform(
        list_filter(robots, lambda file: file.failures > 0), lambda file: {prefix: file.origin || '/', until: file.expires}
    ) AS deferred
FROM paced
