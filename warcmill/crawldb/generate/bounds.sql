-- The rows of urls, each with the bounds of the crawl that it is past. Generate goes by these, and the reports name them.
SELECT *,
    -- A rank is the whole graph's verdict, and a score that of the links met so far.
    if($focused, score, greatest(score, rank)) AS importance,
    depth > $depth AS too_deep,
    $focused AND coalesce(tunnel, 0) > $tunnel AS off_topic,
    importance < $min_score AS low_score,
    -- Of these three and of the scope.
    $requisites AND kind IS NOT DISTINCT FROM 'requisite' AS is_free,
    -- If its host is new, that must fit in its domain's budget. What the seeds link to has an end.
    last_fetch IS NULL AND depth > 1 AND NOT is_free AS needs_budget
FROM urls
