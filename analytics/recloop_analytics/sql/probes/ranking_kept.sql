create view $ranking_kept as
select number as iteration, sum((kept * (1 << 24))::bigint) / (count(*) << 24) as ranking_kept
from $log_probes
where $is_reranked and isfinite(kept)
group by number;
