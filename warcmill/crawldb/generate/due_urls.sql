-- When each waiting URL is due, and its priority. `bounded` is bounds.sql. Times are milliseconds.
WITH shares AS (
    SELECT host_id, unnest(patterns, recursive := true) FROM allowances
), weighed AS (
    SELECT bounded.*, allowances.* EXCLUDE (host_id, patterns, traps),
        coalesce(shares.requests, 0) AS spent,
        if($shares AND last_fetch IS NULL AND len(patterns) > 0 AND coalesce(kind, 'feed') = 'feed', coalesce(
            shares.weight,
            $first_weight * pow($parameter_factor, if(contains(url_pattern, '?'), len(string_split(url_pattern, '&')), 0))
        ), NULL)::FLOAT AS weight,
        if($predict, host_success * pow(0.5, retries) * CASE state WHEN 'gone' THEN 0.1 WHEN 'denied' THEN 0.2 ELSE 1 END, 1)
            AS success,
        coalesce(list_min(list_transform(verdicts, lambda v: if(regexp_matches(url, v.pattern), v.weight, 1))), 1)
            * if(duplicate_kind IS NULL, 1, 0.25) AS novelty,
        -- Waiting counts for a little, so that nothing waits for ever.
        1 + greatest(0, $now - next_fetch) / 1000 // 3600 * 3600 / coalesce("interval", $interval) AS lateness,
        -- A page that may be alive is hurried as the longest interval nears its end, but not without bound:
        -- most of a large crawl's URLs are never worth a fetch.
        if(state IN ('unfetched', 'fetched') OR retries > 0,
            pow(1000, least(1, greatest(0, ($now - coalesce(last_fetch, first_seen)) / $longest_wait * 4 - 2.5))), 1
        ) AS urgency,
        -- Weighted sampling without replacement (Efraimidis and Spirakis).
        if($sampling, -1 / ln((md5_number_lower($seed || url) % 1000003 + 1) / 1000004), 1) AS luck
    FROM bounded JOIN allowances USING (host_id)
    LEFT JOIN shares ON shares.host_id = bounded.host_id AND shares.pattern = url_pattern
    WHERE (is_free OR in_scope AND NOT (too_deep OR off_topic OR low_score))
        AND (room > 0 OR last_fetch IS NOT NULL)
        AND ($learn AND list_contains(traps, trap)) IS NOT TRUE
)
SELECT
    position, host_id, domain_id, depth, budget, in_scope, importance, success, novelty, lateness, urgency, luck,
    if(weight IS NULL, 0, hash(url_pattern)) AS pattern_id, spent, weight,
    CASE
        -- Ahead of all else, so that no page goes unfetched for longer than the longest interval.
        WHEN state = 'fetched' AND last_fetch + $longest_wait <= $now THEN 1e30
        ELSE importance * success * success * novelty * lateness * urgency * luck
    END::FLOAT AS priority,
    greatest(
        next_fetch,
        ready,
        list_max(list_transform(deferred, lambda origin: if(starts_with(url, origin.prefix), origin.until, 0)))
    ) AS due
FROM weighed
