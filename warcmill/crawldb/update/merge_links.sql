-- One sighting for each URL that a task's links lead to.
SELECT
    target AS url,
    min(depth) AS depth,
    min(chain) AS chain,
    min(tunnel) AS tunnel,
    arg_min(kind, chain) AS link_kind,
    max(target_kind) AS kind,
    arg_min(owner, (depth, owner)) AS owner,
    nullif(bool_and(guessed_scheme IS TRUE), false) AS guessed_scheme,
    nullif(bool_or(kind IN ('redirect', 'refresh')), false) AS redirect_target,
    max(trap) AS trap,
    sum(score) FILTER (adds_up) AS score,
    max(score) FILTER (NOT adds_up) AS least_score,
    arg_min(source, (depth, source)) AS referrer,
    min(time) AS time,
    max(modified) AS modified,
    min(interval_hint) AS interval_hint
FROM links
WHERE links.kind <> 'nofollow'
GROUP BY target
