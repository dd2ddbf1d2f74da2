-- How many hosts may be tried in each domain that has a budget, and how many of those are left.
SELECT domain, linking_domains, hosts, distinct_pages,
    floor(
        ($free_hosts + $hosts_per_link * linking_domains)
        -- Bounded, because pages that differ cost as little to make as subdomains do.
        * least($max_yield_factor, 1 + log2(1 + distinct_pages / greatest(hosts, 1)))
    )::BIGINT AS budget,
    greatest(0, budget - hosts) AS room
FROM domains
WHERE $budget_domains AND host_key NOT IN (SELECT host_key FROM scope WHERE kind = 'domain' AND prefix IS NULL)
