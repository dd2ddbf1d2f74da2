-- One bucket of urls (old) with what has been learnt since: sightings, outcomes and pages.
-- What an outcome does to a state is in `transitions`; see states.py.
-- Times are milliseconds, cut to whole seconds because those compress far better.
WITH sighted AS (
    SELECT
        url,
        any_value(host) AS host,
        any_value(domain) AS domain,
        any_value(host_key) AS host_key,
        CASE WHEN count(excluded_by) = count(*) THEN min(excluded_by) END AS excluded_by,
        max(kind) AS kind,
        min(owner) AS owner,
        min(depth) AS depth,
        min(chain) AS chain,
        min(tunnel) AS tunnel,
        sum(score) AS score,
        max(least_score) AS least_score,
        arg_min_null(referrer, (depth, coalesce(referrer, ''))) AS referrer,
        min(time) // 1000 * 1000 AS time,
        max(modified) AS modified,
        min(interval_hint) AS interval_hint,
        max("interval") AS "interval",
        bool_or(fixed_interval) AS fixed_interval,
        bool_and(guessed_scheme) AS guessed_scheme,
        max(metadata) AS metadata,
        any_value(url_pattern) AS url_pattern,
        max(trap) AS trap,
        bool_or(redirect_target) AS redirect_target
    FROM sightings
    GROUP BY url
), known AS (
    SELECT old.* REPLACE (
        coalesce(old.url, s.url) AS url,
        coalesce(old.host, s.host) AS host,
        coalesce(old.domain, s.domain) AS domain,
        coalesce(old.host_key, s.host_key) AS host_key,
        coalesce(old.state, 'unfetched') AS state,
        -- One way in that no rule forbids is enough.
        CASE WHEN old.url IS NULL OR s.url IS NOT NULL AND s.excluded_by IS NULL
            THEN s.excluded_by ELSE old.excluded_by END AS excluded_by,
        if(old.last_fetch IS NULL, coalesce(old.kind, s.kind), old.kind) AS kind,
        coalesce(old.owner, s.owner) AS owner,
        least(old.depth, s.depth) AS depth,
        least(old.chain, s.chain) AS chain,
        least(old.tunnel, s.tunnel) AS tunnel,
        -- The floor comes last, or each page of a listing would add its numbered links' shares to what it inherits.
        greatest(coalesce(old.score, 0) + coalesce(s.score, 0), s.least_score) AS score,
        if(old.url IS NULL, s.referrer, old.referrer) AS referrer,
        coalesce(old.first_seen, s.time) AS first_seen,
        CASE
            WHEN old.url IS NULL THEN s.time
            -- A sitemap's lastmod brings a fetch forward, but not so far that a false one could cost much.
            WHEN s.modified > old.last_fetch + 1000 AND old.state = 'fetched' THEN least(
                old.next_fetch,
                old.last_fetch + 1000::BIGINT * greatest($min_interval, coalesce(old."interval", $interval) // $max_haste)
            )
            ELSE old.next_fetch
        END AS next_fetch,
        coalesce(old.retries, 0) AS retries,
        coalesce(
            s."interval",
            old."interval",
            CASE WHEN $adaptive AND s.interval_hint > 0 THEN least(greatest(s.interval_hint, $min_interval), $max_interval) END
        ) AS "interval",
        coalesce(s.fixed_interval, old.fixed_interval) AS fixed_interval,
        coalesce(old.guessed_scheme, s.guessed_scheme) AS guessed_scheme,
        coalesce(s.metadata, old.metadata) AS metadata,
        coalesce(old.url_pattern, s.url_pattern) AS url_pattern,
        coalesce(s.trap, old.trap) AS trap,
        coalesce(s.redirect_target, old.redirect_target) AS redirect_target
    )
    FROM old FULL JOIN sighted s ON old.url = s.url
), newest_outcomes AS (
    SELECT * EXCLUDE (kind) REPLACE (time // 1000 * 1000 AS time) FROM outcomes
    QUALIFY row_number() OVER (PARTITION BY url ORDER BY outcome = 'not_attempted', outcomes.time DESC) = 1
), newest_pages AS (
    SELECT url, kind, language, signals, topic, simhash, fingerprint, text_length IS NOT NULL AS has_text FROM pages
    QUALIFY row_number() OVER (PARTITION BY url ORDER BY time DESC) = 1
), judged AS (
    SELECT
        o.* REPLACE (if(o.outcome = 'retry' AND k.retries >= len($retry_waits), 'gone', o.outcome) AS outcome),
        p.* EXCLUDE (url, kind),
        k.state,
        site_interval,
        k.fixed_interval,
        o.outcome = 'retry' AS failed,
        o.outcome = 'success' AS captured,
        o.outcome IN ('success', 'not_modified', 'redirect', 'retry', 'gone', 'blocked') AS requested,
        -- The fingerprint looks past adverts, counters and clocks; the digest serves where there is none. The same
        -- bytes are no change, even if another release or parser made other text of them.
        captured AND o.digest IS DISTINCT FROM k.digest AND coalesce(p.fingerprint <> k.fingerprint, true) AS changed,
        if(captured, coalesce(p.kind, if(p.has_text, NULL, k.kind)), k.kind) AS new_kind,
        coalesce(k."interval", CASE new_kind WHEN 'feed' THEN $feed_interval WHEN 'sitemap' THEN $sitemap_interval END)
            AS own_interval,
        coalesce(own_interval, $interval) AS old_interval,
        $adaptive AND k.fixed_interval IS NOT TRUE AND k.digest IS NOT NULL AND k.retries = 0
            AND o.outcome IN ('success', 'not_modified') AS is_check,
        if(is_check, least(coalesce(k.checks, 0) + 1, 16), k.checks) AS new_checks,
        -- The interval is the estimated time between changes. Each check moves its logarithm by the surprise, which is
        -- what was seen less the chance of a change under that estimate, in steps that shrink as checks add up.
        if(is_check, least(greatest($max_interval, old_interval), greatest(least($min_interval, old_interval), round(
            old_interval
            * exp(-3 / sqrt(new_checks) * (changed::INT - 1 + exp((k.last_fetch - o.time) / 1000 / old_interval)))
        )))::INT, own_interval) AS new_interval,
        changed OR k.duplicate_kind = 'redirect' AND requested AND o.redirect_to IS DISTINCT FROM k.redirect_to
            AS is_original_again,
        if(k.duplicate_kind IS NULL OR is_original_again, 1, $duplicate_wait_factor) AS duplicate_factor
    FROM newest_outcomes o JOIN known k USING (url) LEFT JOIN newest_pages p USING (url) LEFT JOIN sites USING (host)
    -- A segment that is applied late, after a rollback, must not undo what is newer. But a fetch in the future
    -- was made before the clock was set back.
    WHERE k.last_fetch IS NULL OR o.time >= k.last_fetch OR k.last_fetch > $now
), changes AS (
    SELECT judged.*, t.new_state, t.wait,
        1000::BIGINT * CASE
            WHEN site_interval IS NULL OR fixed_interval THEN coalesce(new_interval, $interval)
            WHEN new_kind IN ('feed', 'sitemap') THEN least(site_interval, new_interval)
            ELSE site_interval
        END AS one_interval
    FROM judged JOIN transitions t USING (state, outcome)
)
SELECT k.* REPLACE (
    coalesce(c.new_state, k.state) AS state,
    CASE c.wait
        WHEN 'interval' THEN c.time + least(one_interval * duplicate_factor, greatest(one_interval, $longest_wait))
        WHEN 'long' THEN c.time + greatest(one_interval, 1000::BIGINT * $interval) * $long_wait_factor
        WHEN 'blocked' THEN c.time
            + least(one_interval, greatest($blocked_wait, if(k.block IS NULL, 0, 2 * (c.time - k.last_fetch))))
        WHEN 'retry' THEN c.time + 1000 * (ceil($retry_waits[k.retries + 1])::BIGINT + 1)
        ELSE k.next_fetch
    END AS next_fetch,
    CASE WHEN c.failed THEN least(k.retries + 1, 100) WHEN c.requested THEN 0 ELSE k.retries END AS retries,
    if(c.outcome = 'excluded', c.reason, k.excluded_by) AS excluded_by,
    coalesce(c.outcome, k.outcome) AS outcome,
    if(c.url IS NULL, k.reason, c.reason) AS reason,
    if(c.requested, c.time, k.last_fetch) AS last_fetch,
    if(c.requested, c.status, k.status) AS status,
    if(c.requested, c.redirect_to, k.redirect_to) AS redirect_to,
    if(c.requested, c.request_url, k.request_url) AS request_url,
    if(c.requested, c.new_interval, k."interval") AS "interval",
    if(c.requested, c.new_checks, k.checks) AS checks,
    if(c.requested, c.block, k.block) AS block,
    -- A redirect is the server's own word on how a URL is spelled.
    if(c.requested OR k.last_fetch IS NOT NULL OR k.redirect_target OR k.depth = 0, NULL, coalesce(c.trap, k.trap)) AS trap,
    if(c.changed, c.time, k.last_change) AS last_change,
    if(c.is_original_again, NULL, k.duplicate_of) AS duplicate_of,
    if(c.is_original_again, NULL, k.duplicate_kind) AS duplicate_kind,
    if(c.captured, c.new_kind, k.kind) AS kind,
    if(c.captured, c.mime, k.mime) AS mime,
    if(c.captured, c.language, k.language) AS language,
    if(c.captured, c.signals, k.signals) AS signals,
    if(c.captured, c.topic, k.topic) AS topic,
    if(c.captured, c.simhash, k.simhash) AS simhash,
    if(c.captured, c.fingerprint, k.fingerprint) AS fingerprint,
    -- The same payload may come with new validators.
    if(c.captured OR c.outcome = 'not_modified' AND c.status = 200, c.etag, k.etag) AS etag,
    if(c.captured OR c.outcome = 'not_modified' AND c.status = 200, c.last_modified, k.last_modified) AS last_modified,
    if(c.captured, c.digest, k.digest) AS digest,
    if(c.captured, c.time, k.capture_time) AS capture_time,
    if(c.captured, c.capture_file, k.capture_file) AS capture_file,
    if(c.captured, c.capture_offset, k.capture_offset) AS capture_offset,
    if(c.captured, c.capture_length, k.capture_length) AS capture_length
)
FROM known k LEFT JOIN changes c ON k.url = c.url
