create view $answers as
select number as iteration, session_id, prefix_length, rank, item_id
from (
    select number, session, prefix_length, unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from $log_answers
)
join $log_test_sessions using (session)
join $log_items using (item);
