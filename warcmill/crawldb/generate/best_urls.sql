-- The due URLs that fit their host's and their domain's budgets, with their place among their host's.
WITH of_hosts AS (
    SELECT *, row_number() OVER (PARTITION BY host_id ORDER BY level, priority DESC, depth, position) AS place
    FROM urls
    QUALIFY place <= budget * $segments
), hosts AS (
    SELECT host_id, domain_id, count(*) AS urls,
        row_number() OVER (PARTITION BY domain_id ORDER BY max(priority) DESC, host_id) AS standing
    FROM of_hosts
    GROUP BY host_id, domain_id
), placed AS (
    -- Subdomains cost nothing to make, so past a domain's first few, each counts for less.
    SELECT of_hosts.*, standing > $equal_hosts AS crowded,
        (priority * pow(least(1, $equal_hosts / standing), 2))::FLOAT AS claim
    FROM of_hosts JOIN hosts USING (host_id)
), large_domains AS (
    SELECT domain_id FROM hosts GROUP BY domain_id HAVING sum(urls) > $domain_budget * $segments
)
FROM placed ANTI JOIN large_domains USING (domain_id)
UNION ALL
FROM placed SEMI JOIN large_domains USING (domain_id)
QUALIFY row_number() OVER (PARTITION BY domain_id ORDER BY claim DESC, place, host_id) <= $domain_budget * $segments
