-- What each iteration's probe and accuracy test show.
create view $metrics as
select
    iteration, gini, coverage, popularity, popularity_rel, fill_rate, precision, recall, f1,
    artist_gini, artist_coverage, entropy, long_tail_share, overlap,
    hit_rate, mrr, ndcg, rank_gini, if($is_reranked, ranking_kept, 1) as ranking_kept, new_share
from $probe_metrics(null)
left join $accuracy using (iteration)
left join $ranking_kept using (iteration)
order by iteration;
