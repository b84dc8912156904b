-- Each held-out session's scores in the accuracy test, summed over its queries. Fractions are in fixed point.
create view $session_scores as
with
    plays as materialized (
        select session, position, item, position = max(position) over (partition by session, item) as is_last
        from $log_test_plays
    ),
    futures as (
        select
            session, position - 1 as prefix_length, item as next_item,
            count(*) over later as later_plays, (count(*) filter (where is_last) over later) as later_items
        from plays
        window later as (partition by session order by position desc)
    ),
    questions as materialized (
        select number as iteration, playlist[:$accuracy_length] as top, futures.*
        from $log_answers join futures using (session, prefix_length)
    ),
    hits as (
        select iteration, session, prefix_length, count(*) as hits, sum(rank_weight(rank)) as gain
        from (
            select iteration, session, prefix_length, unnest(top) as item, generate_subscripts(top, 1) as rank
            from questions
        )
        join (from plays where is_last) using (session, item)
        where position > prefix_length
        group by all
    ),
    ideals as (
        select rank as relevant, sum(rank_weight(rank)) over (order by rank) as ideal_gain
        from range(1, $accuracy_length + 1) ranks(rank)
    )
select
    iteration,
    session,
    count(*) as queries,
    coalesce(sum(hits), 0)::bigint as hits,
    coalesce(sum(hits * one_in(if($recall_counts = 'plays', later_plays, later_items))), 0) as recalls,
    count(list_position(top, next_item)) as next_hits,
    coalesce(sum(one_in(list_position(top, next_item))) filter (where list_contains(top, next_item)), 0) as reciprocal_ranks,
    coalesce(sum((gain << 62) // ideal_gain), 0) as ndcgs
from questions
left join hits using (iteration, session, prefix_length)
join ideals on relevant = least(later_items, $accuracy_length)
group by iteration, session
order by iteration, session;
