-- One row for each domain, with the smallest hashes of all its rows and the counts that those stand for.
WITH smallest AS (
    SELECT host_key, domain,
        list_sort(list_distinct(flatten(list(linking_hashes))))[:$kept] AS linking_hashes,
        list_sort(list_distinct(flatten(list(host_hashes))))[:$kept] AS host_hashes,
        list_sort(list_distinct(flatten(list(page_hashes))))[:$kept] AS page_hashes
    FROM rows
    GROUP BY host_key, domain
), counted AS (
    -- The more values there are, the smaller the last hash that is kept.
    SELECT *, list_transform([linking_hashes, host_hashes, page_hashes], lambda hashes: round(
        greatest(len(hashes), ($kept - 1) * pow(2, $bits) / hashes[$kept])
    )::BIGINT) AS counts
    FROM smallest
)
SELECT * EXCLUDE (counts), counts[1] AS linking_domains, counts[2] AS hosts, counts[3] AS distinct_pages FROM counted
