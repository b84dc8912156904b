-- The accuracy test's means over the queries of each held-out session, or with `false` over all.
create macro $accuracy_by(each_session) as table
select
    iteration,
    if(each_session, session, null) as session,
    sum(queries)::bigint as queries,
    sum(hits) / (sum(queries) * $accuracy_length) as precision,
    from_fixed(sum(recalls::hugeint)) / sum(queries) as recall,
    sum(next_hits) / sum(queries) as hit_rate,
    from_fixed(sum(reciprocal_ranks::hugeint)) / sum(queries) as mrr,
    from_fixed(sum(ndcgs::hugeint)) / sum(queries) as ndcg
from $session_scores
group by 1, 2;
