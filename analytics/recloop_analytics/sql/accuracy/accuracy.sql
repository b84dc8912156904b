-- The test on held-out sessions.
create view $accuracy as
with
    questions as (
        select number as iteration, playlist[:$accuracy_length] as top, plays[prefix_length + 1:] as later, *
        from $log_answers
        join (select session, list(item order by position) as plays from $log_test_plays group by session)
            using (session)
    ),
    scores as (
        select
            iteration,
            len(list_filter(top, lambda item: list_contains(later, item))) as hits,
            case $recall_counts when 'plays' then len(later) else list_unique(later)::bigint end as relevant
        from questions
    )
select
    iteration,
    sum(hits) / (count(*) * $accuracy_length) as precision,
    from_fixed(sum(hits * one_in(relevant))) / count(*) as recall,
    coalesce(2 * precision * recall / nullif(precision + recall, 0), 0) as f1
from scores
group by iteration;
