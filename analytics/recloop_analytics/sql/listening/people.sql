-- Those whose own listening is measured: everyone, or beyond 2,000 every second, third and so on.
create view $people as
select listener, person
from (
    select session as listener, dense_rank() over (order by if($history_by_user and "user" > 0, -"user", session)) - 1 as person
    from $log_train_sessions
)
qualify person % ((max(person) over () + 2000) // 2000) = 0;
