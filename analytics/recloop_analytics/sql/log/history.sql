create view $history as
select session_id, position, item_id, time, split, nullif("user", 0) as user_id
from (
    select *, 'train' as split from $log_train_plays join $log_train_sessions using (session)
    union all
    select *, 'test' as split from $log_test_plays join $log_test_sessions using (session)
)
join $log_items using (item);
